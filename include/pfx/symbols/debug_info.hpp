#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/symbols/elf_file.hpp"
#include "pfx/symbols/symbol_table.hpp"

namespace pfx {

struct SourcePosition {
  std::string file;       // relative to `directory`, if it lies below it
  std::string directory;  // where it was compiled
  uint32_t line = 0;      // 0 if unknown
};

struct SourceFunction {
  std::string name;
  uint64_t start = 0;  // of the run of its instructions that holds the address
  SourcePosition position;
};

struct Variable {
  std::string path;  // "table[3].count"
  std::string type;  // of what the path names; empty without DWARF
};

// A file's DWARF. Its indexes are built on first use.
class DebugInfo {
 public:
  // `shared` is the file that dwz moved common entries to. Null if there is no usable DWARF.
  static std::unique_ptr<DebugInfo> open(const ElfFile& file, const ElfFile* shared);

  Dwarf_CFI* call_frames() const { return dwarf_getcfi(dwarf_.get()); }
  SourcePosition position(uint64_t address);
  // The functions at an address, innermost first; all but the last were inlined.
  std::vector<SourceFunction> functions(uint64_t address);
  // `symbol` covers the address, if any does; it leads to variables that are only declared.
  std::optional<Variable> variable(uint64_t address, const Symbol* symbol);

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
  };
  using Ranges = std::vector<Range>;
  using Handle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

  static void add_ranges(Ranges& ranges, Dwarf_Die die);
  static void sort_ranges(Ranges& ranges);
  static const Range* find_range(const Ranges& ranges, uint64_t address);
  std::vector<Dwarf_Die> units() const;
  std::optional<Dwarf_Die> unit_at(uint64_t address);
  const Ranges& functions_of(Dwarf_Die unit);
  void index_variables();

  Handle shared_{nullptr, dwarf_end};
  Handle dwarf_{nullptr, dwarf_end};
  Bytes line_programs_;
  std::optional<Ranges> unit_ranges_;
  std::unordered_map<Dwarf_Off, Ranges> functions_by_unit_;
  std::optional<Ranges> variables_;
  std::unordered_map<std::string_view, Dwarf_Die> declarations_;
};

}  // namespace pfx
