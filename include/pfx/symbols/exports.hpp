#pragma once

#include <optional>
#include <string_view>

#include "pfx/symbols/elf_file.hpp"

namespace pfx {

uint32_t gnu_hash_of(std::string_view symbol);

// Where a 64-bit file defines a symbol that it exports. Only a few bytes of the file are read, so
// it suits a question that is asked of every file.
std::optional<uint64_t> exported_address(const ElfFile& file, std::string_view symbol);

}  // namespace pfx
