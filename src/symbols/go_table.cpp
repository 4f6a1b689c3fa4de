#include "pfx/symbols/go_table.hpp"
#include "pfx/base/byte_cursor.hpp"

#include <elf.h>

#include <algorithm>

#include "pfx/symbols/go_build_info.hpp"

namespace pfx {
namespace {

constexpr uint32_t magic_1_18 = 0xfffffff0, magic_1_20 = 0xfffffff1;
// The header is the magic, two zeros, the sizes of an instruction and a pointer, and these words.
constexpr size_t instruction_size_at = 6, pointer_size_at = 7, header_words_at = 8;
enum HeaderWord { count, files, text, names, units, file_names, steps, functions, header_words };
// Where a function's description has its first fields. It is followed by the offsets of its further
// tables, and then by those of its data.
constexpr size_t name_at = 4, frame_sizes_at = 16, file_numbers_at = 20, lines_at = 24,
                 table_count_at = 28, unit_at = 32;
constexpr uint32_t inlining_table = 2, inlining_data = 3;
// The runtime's description of the module begins with a pointer to the header and six slices, the
// last of which is the index. Then come a pointer and the lowest and highest address.
constexpr size_t index_length_in_module = 1 + 5 * 3 + 1, text_in_module = 1 + 6 * 3 + 1 + 2;

// What differs between the two magic numbers.
struct TableLayout {
  size_t kind_at, flags_at, data_count_at, description_bytes;
  size_t inlined_kind_at, inlined_name_at, inlined_caller_at, inlined_bytes;
  size_t function_data_in_module;  // in words
};
constexpr TableLayout layout_1_18{36, 37, 39, 40, 2, 12, 16, 20, 38};
constexpr TableLayout layout_1_20{40, 41, 43, 44, 0, 4, 8, 16, 40};

constexpr uint32_t top_frame = 1, writes_stack_pointer = 2;
constexpr size_t index_entry_bytes = 8;
constexpr size_t max_name_bytes = 4096;
constexpr size_t max_inlined_levels = 64;

const TableLayout& layout_of(Bytes table) {
  return load<uint32_t>(table) == magic_1_18 ? layout_1_18 : layout_1_20;
}

size_t pointer_size(Bytes table) { return load<uint8_t>(table.subspan(pointer_size_at)); }

uint64_t header_word(Bytes table, HeaderWord word) {
  const size_t size = pointer_size(table);
  return load<uint64_t>(table.subspan(header_words_at + word * size, size));
}

bool begins_with_header(Bytes table) {
  const auto magic = load<uint32_t>(table);
  return (magic == magic_1_18 || magic == magic_1_20) &&
         table.size() >= header_words_at + header_words * sizeof(uint64_t) &&
         load<uint16_t>(table.subspan(sizeof magic)) == 0 &&
         (pointer_size(table) == 4 || pointer_size(table) == 8) &&
         header_word(table, names) < header_word(table, steps) &&
         header_word(table, steps) < header_word(table, functions) &&
         header_word(table, functions) < table.size() &&
         header_word(table, count) <
             (table.size() - header_word(table, functions)) / index_entry_bytes;
}

struct FoundTable {
  Bytes bytes;
  uint64_t address = 0;
};

FoundTable find_table(const ElfFile& file) {
  for (const std::string_view name : {".gopclntab", ".data.rel.ro.gopclntab"}) {
    if (const Bytes table = file.section(name); begins_with_header(table)) {
      return {table, file.section_address(name).value_or(0)};
    }
  }
  if (!file.has_section(GoBuildInfo::section)) return {};
  // The C linker merges it with other data in a position-independent program.
  const Bytes data = file.section(".data.rel.ro");
  for (size_t skip = 0; skip + 4 < data.size(); skip += 4) {
    if (begins_with_header(data.subspan(skip))) {
      return {data.subspan(skip), file.section_address(".data.rel.ro").value_or(0) + skip};
    }
  }
  return {};
}

// Since Go 1.26 the header leaves the start of the code out.
uint64_t start_of_code(const ElfFile& file, const FoundTable& table) {
  const size_t size = pointer_size(table.bytes);
  const std::optional<uint64_t> module = file.section_address(".go.module");
  return file.pointer_at(
      module ? *module + text_in_module * size : table.address + header_words_at + text * size,
      size);
}

// Before Go 1.26 it has no section of its own, but lies among the data without pointers.
std::optional<uint64_t> find_go_module(const ElfFile& file, const FoundTable& table) {
  if (const auto own = file.section_address(".go.module")) return own;
  const size_t size = pointer_size(table.bytes);
  const uint64_t index_length = header_word(table.bytes, count) + 1;
  const Bytes data = file.section(".noptrdata");
  const uint64_t start = file.section_address(".noptrdata").value_or(0);
  for (size_t at = 0; at + text_in_module * size < data.size(); at += size) {
    if (load<uint32_t>(data.subspan(at + index_length_in_module * size)) == index_length &&
        file.pointer_at(start + at, size) == table.address) {
      return start + at;
    }
  }
  return std::nullopt;
}

}  // namespace

Step GoRule::apply(Registers& registers, const StackCopy& stack, bool is_in_syscall) const {
  if (is_outermost) return Step::outermost;
  if (switches_stacks && !is_in_syscall) return Step::unreadable;
  const Cpu& cpu = *registers.cpu;
  // x86's call pushes the return address. On Arm, a function with a frame stores it at the bottom.
  const bool was_pushed = cpu.machine == EM_X86_64 || cpu.machine == EM_386;
  std::optional<uint64_t> caller = registers.value[cpu.return_address];
  if (was_pushed || frame_bytes != 0) {
    caller = stack.read(registers.sp() + (was_pushed ? frame_bytes : 0), cpu.word_size);
  }
  if (!caller) return Step::beyond_copy;
  registers.pc = *caller;
  registers.sp() += frame_bytes + (was_pushed ? cpu.word_size : 0);
  return Step::caller;
}

GoTable::GoTable(const ElfFile& file) : file_(file) {
  const FoundTable found = find_table(file);
  if (found.bytes.empty()) return;
  table_ = found.bytes;
  table_address_ = found.address;
  text_ = start_of_code(file, found);
  const Segment* code = file.loaded_segment_at(text_);
  if (text_ == 0 || !code || !code->executable) return;
  count_ = header_word(table_, count);
  names_ = header_word(table_, names);
  steps_ = header_word(table_, steps);
  functions_ = header_word(table_, functions);
}

uint32_t GoTable::word_at(uint64_t offset) const {
  return load<uint32_t>(bytes_after(table_, offset));
}

// The index has one more entry than there are functions, for the end of the last.
uint64_t GoTable::address_of(size_t index) const {
  return text_ + word_at(functions_ + index * index_entry_bytes);
}

uint64_t GoTable::description_of(size_t index) const {
  return functions_ + word_at(functions_ + index * index_entry_bytes + sizeof(uint32_t));
}

std::string_view GoTable::text_at(uint64_t offset) const {
  const Bytes rest = bytes_after(table_, offset);
  return until_nul(rest.first(std::min(rest.size(), max_name_bytes)));
}

GoTable::Function GoTable::function(size_t index) const {
  const uint64_t address = address_of(index);
  return {address, std::max(address_of(index + 1), address) - address,
          text_at(names_ + word_at(description_of(index) + name_at))};
}

std::optional<GoTable::Function> GoTable::function_at(uint64_t address) const {
  const std::optional<size_t> index = index_at(address);
  return index ? std::optional(function(*index)) : std::nullopt;
}

std::optional<GoTable::Function> GoTable::function_named(std::string_view name) const {
  for (size_t index = 0; index < count_; ++index) {
    if (const Function found = function(index); found.name == name) return found;
  }
  return std::nullopt;
}

std::optional<size_t> GoTable::index_at(uint64_t address) const {
  if (count_ == 0 || address < address_of(0) || address >= address_of(count_)) return std::nullopt;
  size_t low = 0;
  for (size_t high = count_; high - low > 1;) {
    const size_t middle = low + (high - low) / 2;
    (address_of(middle) <= address ? low : high) = middle;
  }
  return low;
}

// Follows pairs of a signed change of the value and the number of instructions that it holds for.
// Only the first change can be 0; a later one ends the table.
std::optional<GoTable::Run> GoTable::run_at(uint32_t steps, uint64_t distance) const {
  if (steps == 0) return std::nullopt;
  ByteCursor pairs(bytes_after(table_, steps_ + steps));
  const uint64_t instruction_bytes = load<uint8_t>(table_.subspan(instruction_size_at));
  uint32_t value = UINT32_MAX;
  for (uint64_t start = 0; !pairs.empty();) {
    const auto change = static_cast<uint32_t>(pairs.take_leb128());
    if (change == 0 && start != 0) break;
    value += change & 1 ? ~(change >> 1) : change >> 1;
    const uint64_t end = start + pairs.take_leb128() * instruction_bytes;
    if (distance < end) return Run{static_cast<int32_t>(value), start};
    start = end;
  }
  return std::nullopt;
}

std::optional<GoRule> GoTable::rule(uint64_t address) const {
  const std::optional<size_t> index = index_at(address);
  if (!index) return std::nullopt;
  const uint64_t description = description_of(*index);
  // C code that Go's linker has taken in has no sizes.
  const auto frame = run_at(word_at(description + frame_sizes_at), address - address_of(*index));
  if (!frame || frame->value < 0) return std::nullopt;
  const uint32_t flags = word_at(description + layout_of(table_).flags_at);
  // Go counts its signal handler as a first frame, but the code that it interrupted lies beyond.
  const bool handles_signals = function(*index).name == "runtime.sigtramp";
  return GoRule{static_cast<uint32_t>(frame->value), flags & top_frame && !handles_signals,
                flags & writes_stack_pointer || handles_signals};
}

// The address that the offsets of functions' data count from; 0 if it is unknown.
uint64_t GoTable::function_data() const {
  if (function_data_) return *function_data_;
  const size_t size = pointer_size(table_);
  const auto module = GoBuildInfo(file_).is_known_release()
                          ? find_go_module(file_, {table_, table_address_})
                          : std::nullopt;
  const size_t field = layout_of(table_).function_data_in_module * size;
  return function_data_.emplace(module ? file_.pointer_at(*module + field, size) : 0);
}

GoTable::Level GoTable::position_at(uint64_t description, uint64_t distance) const {
  const auto file = run_at(word_at(description + file_numbers_at), distance);
  const auto line = run_at(word_at(description + lines_at), distance);
  if (!file || !line || file->value < 0 || line->value < 0) return {};
  const uint64_t slot = uint64_t{word_at(description + unit_at)} + file->value;
  const uint32_t name = word_at(header_word(table_, units) + slot * sizeof(uint32_t));
  return {.file = text_at(header_word(table_, file_names) + name),
          .line = static_cast<uint32_t>(line->value)};
}

// Each inlined call names an instruction whose position is that of the call.
std::vector<GoTable::Level> GoTable::levels(uint64_t address) const {
  const std::optional<size_t> index = index_at(address);
  if (!index || function_data() == 0) return {};
  const TableLayout& layout = layout_of(table_);
  const Function outer = function(*index);
  const uint64_t description = description_of(*index);
  const uint64_t offsets = description + layout.description_bytes;
  const uint64_t table_count = word_at(description + table_count_at);
  const auto data_count = static_cast<uint8_t>(word_at(description + layout.data_count_at));
  const uint32_t calls = data_count > inlining_data
                             ? word_at(offsets + (table_count + inlining_data) * sizeof(uint32_t))
                             : UINT32_MAX;
  const uint32_t call_numbers = table_count > inlining_table && calls != UINT32_MAX
                                    ? word_at(offsets + inlining_table * sizeof(uint32_t))
                                    : 0;
  std::vector<Level> found;
  for (uint64_t distance = address - outer.address; found.size() < max_inlined_levels;) {
    Level& level = found.emplace_back(position_at(description, distance));
    const std::optional<Run> call = run_at(call_numbers, distance);
    if (!call || call->value < 0) {
      level.function = outer.name;
      level.kind = static_cast<uint8_t>(word_at(description + layout.kind_at));
      level.start = outer.address;
      return found;
    }
    const std::vector<std::byte> entry = file_.read(
        function_data() + calls + call->value * layout.inlined_bytes, layout.inlined_bytes);
    if (entry.size() < layout.inlined_bytes) break;
    level.function = text_at(names_ + load<uint32_t>(bytes_after(entry, layout.inlined_name_at)));
    level.kind = load<uint8_t>(bytes_after(entry, layout.inlined_kind_at));
    level.start = found.size() == 1 ? outer.address + call->start : found.front().start;
    distance = load<uint32_t>(bytes_after(entry, layout.inlined_caller_at));
  }
  return {};
}

}  // namespace pfx
