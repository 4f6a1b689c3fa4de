#pragma once

#include <string_view>

#include "pfx/symbols/elf_file.hpp"

namespace pfx {

// What `go version -m` shows of a program. The file must outlive it.
struct GoBuildInfo {
  static constexpr std::string_view section = ".go.buildinfo";
  // The releases, as in "1.18", whose runtime's tables are understood.
  static constexpr unsigned oldest_release = 18, newest_release = 26;

  explicit GoBuildInfo(const ElfFile& file);

  bool is_known_release() const;

  // Both are empty before Go 1.18.
  std::string_view version;  // such as "go1.24.4"
  std::string_view modules;  // lines of fields, between tabs
};

}  // namespace pfx
