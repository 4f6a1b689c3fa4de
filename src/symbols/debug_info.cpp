#include "pfx/symbols/debug_info.hpp"

#include <dwarf.h>

#include "pfx/symbols/dwarf_types.hpp"
#include "pfx/symbols/line_program.hpp"

namespace pfx {
namespace {

constexpr int max_scope_depth = 128;
constexpr size_t max_ranges_per_entry = 1 << 20;

// Visits the entries of a unit that may hold code or variables, in the order of the file.
template <typename Visit>
void walk(Dwarf_Die parent, Visit& visit, const void*& furthest, int depth = 0) {
  if (depth == max_scope_depth) return;
  for_each_child(parent, [&](Dwarf_Die child) {
    // A false sibling link could lead through the same entries again, exponentially often.
    if (child.addr <= furthest) return false;
    furthest = child.addr;
    const int tag = dwarf_tag(&child);
    visit(child, tag);
    if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
        tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
      walk(child, visit, furthest, depth + 1);
    }
    return true;
  });
}

template <typename Visit>
void walk(Dwarf_Die unit, Visit visit) {
  const void* furthest = unit.addr;
  walk(unit, visit, furthest);
}

// Calls visit(start, end) for each run of the entry's instructions.
template <typename Visit>
void for_each_range(Dwarf_Die die, Visit&& visit) {
  Dwarf_Addr base = 0, start = 0, end = 0;
  ptrdiff_t next = 0;
  for (size_t count = 0; count < max_ranges_per_entry; ++count) {
    next = dwarf_ranges(&die, next, &base, &start, &end);
    if (next <= 0) return;
    // The linker leaves code that it discarded at address 0.
    if (start > 1 && start < end) visit(start, end);
  }
}

std::optional<uint64_t> start_of_range_at(Dwarf_Die die, uint64_t address) {
  std::optional<uint64_t> found;
  for_each_range(die, [&](uint64_t start, uint64_t end) {
    if (start <= address && address < end) found = start;
  });
  return found;
}

std::string_view linkage_name(Dwarf_Die die) {
  const std::string_view name = text_attribute(die, DW_AT_linkage_name);
  return name.empty() ? text_attribute(die, DW_AT_name) : name;
}

std::string function_name(Dwarf_Die die) {
  const std::string_view name = linkage_name(die);
  return demangle(is_mangled(name) ? name : text_attribute(die, DW_AT_name));
}

SourcePosition position_in(Dwarf_Die unit, const char* path, uint64_t line) {
  if (!path || line == 0) return {};
  SourcePosition position{path, std::string(text_attribute(unit, DW_AT_comp_dir)),
                          static_cast<uint32_t>(line)};
  if (!position.directory.empty() && position.file.starts_with(position.directory + '/')) {
    position.file.erase(0, position.directory.size() + 1);
  }
  return position;
}

SourcePosition position_by_index(Dwarf_Die unit, uint64_t file, uint64_t line) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  return position_in(unit, dwarf_filesrc(files, file, nullptr, nullptr), line);
}

bool has_discarded_lines(Dwarf_Die unit) {
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  Dwarf_Addr lowest = 0;
  return dwarf_getsrclines(&unit, &lines, &count) == 0 &&
         dwarf_lineaddr(dwarf_onesrcline(lines, 0), &lowest) == 0 && lowest <= 1;
}

SourcePosition position_of_call(Dwarf_Die unit, Dwarf_Die inlined) {
  const auto file = number_attribute(inlined, DW_AT_call_file);
  if (!file) return {};
  return position_by_index(unit, *file, number_attribute(inlined, DW_AT_call_line).value_or(0));
}

// The inlined call directly inside `scope` that holds the address.
std::optional<Dwarf_Die> inlined_at(Dwarf_Die scope, uint64_t address, int& budget) {
  std::optional<Dwarf_Die> found;
  if (--budget < 0) return found;
  for_each_child(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
        !start_of_range_at(child, address)) {
      return true;
    }
    found = tag == DW_TAG_inlined_subroutine ? child : inlined_at(child, address, budget);
    return !found;
  });
  return found;
}

std::optional<uint64_t> fixed_address(Dwarf_Die variable) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (!dwarf_attr(&variable, DW_AT_location, &location) ||
      dwarf_getlocation(&location, &operations, &count) != 0 || count != 1) {
    return std::nullopt;
  }
  if (operations->atom == DW_OP_addr) return operations->number;
  Dwarf_Attribute indexed;
  Dwarf_Addr address = 0;
  if (operations->atom == DW_OP_addrx &&
      dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
      dwarf_formaddr(&indexed, &address) == 0) {
    return address;
  }
  return std::nullopt;
}

Dwarf* begin_dwarf(const ElfFile& file) {
  for (const std::string_view prefix : {".debug_", ".zdebug_", ".gnu_debugaltlink"}) {
    file.fetch_sections(prefix);
  }
  if (file.image().is_incomplete()) return nullptr;
  return dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr);
}

// libdw reads a string up to its NUL, even past the end of the section.
bool strings_are_terminated(const ElfFile& file) {
  for (const std::string_view name : {".debug_str", ".debug_line_str"}) {
    const Bytes strings = file.section(name);
    if (!strings.empty() && strings.back() != std::byte{0}) return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<DebugInfo> DebugInfo::open(const ElfFile& file, const ElfFile* shared) {
  auto self = std::make_unique<DebugInfo>();
  self->dwarf_.reset(begin_dwarf(file));
  if (!self->dwarf_ || !strings_are_terminated(file)) return nullptr;
  if (file.has_section(".gnu_debugaltlink")) {
    // Left without it, libdw would open whatever the link names, unchecked.
    if (!shared || shared->has_section(".gnu_debugaltlink")) return nullptr;
    self->shared_.reset(begin_dwarf(*shared));
    if (!self->shared_ || !strings_are_terminated(*shared)) return nullptr;
    dwarf_setalt(self->dwarf_.get(), self->shared_.get());
  }
  self->line_programs_ = file.section(".debug_line");
  return self;
}

void DebugInfo::add_ranges(Ranges& ranges, Dwarf_Die die) {
  for_each_range(die, [&](uint64_t start, uint64_t end) { ranges.push_back({start, end, die}); });
}

void DebugInfo::sort_ranges(Ranges& ranges) { std::ranges::sort(ranges, {}, &Range::start); }

const DebugInfo::Range* DebugInfo::find_range(const Ranges& ranges, uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::start);
  return after != ranges.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

std::vector<Dwarf_Die> DebugInfo::units() const {
  std::vector<Dwarf_Die> found;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    if (die.addr) found.push_back(die);
  }
  return found;
}

std::optional<Dwarf_Die> DebugInfo::unit_at(uint64_t address) {
  // dwarf_addrdie needs .debug_aranges, which clang leaves out.
  if (!unit_ranges_) {
    unit_ranges_.emplace();
    for (const Dwarf_Die unit : units()) add_ranges(*unit_ranges_, unit);
    sort_ranges(*unit_ranges_);
  }
  const Range* range = find_range(*unit_ranges_, address);
  return range ? std::optional(range->die) : std::nullopt;
}

const DebugInfo::Ranges& DebugInfo::functions_of(Dwarf_Die unit) {
  const auto [entry, is_new] = functions_by_unit_.try_emplace(dwarf_dieoffset(&unit));
  Ranges& ranges = entry->second;
  if (is_new) {
    walk(unit, [&](Dwarf_Die die, int tag) {
      if (tag == DW_TAG_subprogram) add_ranges(ranges, die);
    });
    sort_ranges(ranges);
  }
  return ranges;
}

SourcePosition DebugInfo::position(uint64_t address) {
  auto unit = unit_at(address);
  if (unit && !line_programs_.empty() && has_discarded_lines(*unit)) {
    const uint64_t offset = number_attribute(*unit, DW_AT_stmt_list).value_or(UINT64_MAX);
    if (offset >= line_programs_.size()) return {};
    const std::optional<LineRow> found = find_line_row(line_programs_.subspan(offset), address);
    return found ? position_by_index(*unit, found->file, found->line) : SourcePosition{};
  }
  Dwarf_Line* row = unit ? dwarf_getsrc_die(&*unit, address) : nullptr;
  int line = 0;
  if (!row || dwarf_lineno(row, &line) != 0) return {};
  return position_in(*unit, dwarf_linesrc(row, nullptr, nullptr), static_cast<unsigned>(line));
}

std::vector<SourceFunction> DebugInfo::functions(uint64_t address) {
  const auto unit = unit_at(address);
  if (!unit) return {};
  std::vector<SourceFunction> chain(1);
  if (const Range* outer = find_range(functions_of(*unit), address)) {
    chain.back() = {function_name(outer->die), outer->start, {}};
    int budget = max_scope_depth;
    for (auto inner = inlined_at(outer->die, address, budget); inner;
         inner = inlined_at(*inner, address, budget)) {
      chain.back().position = position_of_call(*unit, *inner);
      chain.push_back(
          {function_name(*inner), start_of_range_at(*inner, address).value_or(address), {}});
    }
  }
  chain.back().position = position(address);
  std::ranges::reverse(chain);
  return chain;
}

void DebugInfo::index_variables() {
  Ranges& ranges = variables_.emplace();
  for (const Dwarf_Die unit : units()) {
    walk(unit, [&](Dwarf_Die die, int tag) {
      if (tag != DW_TAG_variable) return;
      if (const auto address = fixed_address(die); address && *address != 0) {
        const auto type = type_of(die);
        const uint64_t size = type ? size_of_type(*type) : 0;
        if (size != 0) ranges.push_back({*address, *address + size, die});
      } else if (dwarf_hasattr(&die, DW_AT_declaration) && type_of(die)) {
        declarations_.emplace(linkage_name(die), die);
      }
    });
  }
  sort_ranges(ranges);
}

std::optional<Variable> DebugInfo::variable(uint64_t address, const Symbol* symbol) {
  if (!variables_) index_variables();
  Range found{};
  if (const Range* defined = find_range(*variables_, address)) {
    found = *defined;
  } else if (const auto declared = symbol ? declarations_.find(symbol->name) : declarations_.end();
             declared != declarations_.end()) {
    found = {symbol->address, symbol->address + symbol->size, declared->second};
  } else {
    return std::nullopt;
  }
  // Only the symbol tells a C++ variable's namespace and class.
  const bool is_scoped = symbol && symbol->address == found.start && is_mangled(symbol->name);
  std::string name = demangle(is_scoped ? symbol->name : text_attribute(found.die, DW_AT_name));
  const auto type = type_of(found.die);
  if (name.empty() || !type) return std::nullopt;
  return member_at(std::move(name), *type, address - found.start);
}

}  // namespace pfx
