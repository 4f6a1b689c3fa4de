#include "pfx/symbols/go_table.hpp"
#include "pfx/base/byte_cursor.hpp"

#include <elf.h>

#include <algorithm>

namespace pfx {
namespace {

constexpr uint32_t magic_1_18 = 0xfffffff0, magic_1_20 = 0xfffffff1;
// The header is the magic, two zeros, the sizes of an instruction and a pointer, and these words.
constexpr size_t instruction_size_at = 6, pointer_size_at = 7, header_words_at = 8;
enum HeaderWord { count, files, text, names, units, file_names, steps, functions, header_words };
// Where a function's description has its fields. Go 1.20 added one before the flags.
constexpr size_t name_at = 4, frame_sizes_at = 16, flags_at_1_18 = 37, flags_at_1_20 = 41;
constexpr uint32_t top_frame = 1, writes_stack_pointer = 2;
constexpr size_t index_entry_bytes = 8;
constexpr size_t max_name_bytes = 4096;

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
  if (!file.has_section(".go.buildinfo")) return {};
  // The C linker merges it with other data in a position-independent program.
  const Bytes data = file.section(".data.rel.ro");
  for (size_t skip = 0; skip + 4 < data.size(); skip += 4) {
    if (begins_with_header(data.subspan(skip))) {
      return {data.subspan(skip), file.section_address(".data.rel.ro").value_or(0) + skip};
    }
  }
  return {};
}

// Since Go 1.26 the header leaves the start of the code out. The runtime's description of the
// module has it, after six slices, a pointer and the lowest and highest address.
uint64_t start_of_code(const ElfFile& file, const FoundTable& table) {
  constexpr size_t text_in_module = 1 + 6 * 3 + 1 + 2;
  const size_t size = pointer_size(table.bytes);
  const std::optional<uint64_t> module = file.section_address(".go.module");
  return file.pointer_at(
      module ? *module + text_in_module * size : table.address + header_words_at + text * size,
      size);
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

GoTable::GoTable(const ElfFile& file) {
  const FoundTable found = find_table(file);
  if (found.bytes.empty()) return;
  table_ = found.bytes;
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

GoTable::Function GoTable::function(size_t index) const {
  const uint64_t name = names_ + word_at(description_of(index) + name_at);
  const Bytes rest = bytes_after(table_, name);
  const uint64_t address = address_of(index);
  return {address, std::max(address_of(index + 1), address) - address,
          until_nul(rest.first(std::min(rest.size(), max_name_bytes)))};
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
std::optional<int32_t> GoTable::value_at(uint64_t steps, uint64_t distance) const {
  ByteCursor pairs(bytes_after(table_, steps));
  const uint64_t instruction_bytes = load<uint8_t>(table_.subspan(instruction_size_at));
  uint32_t value = UINT32_MAX;
  for (uint64_t covered = 0; const auto change = static_cast<uint32_t>(pairs.take_leb128());) {
    value += change & 1 ? ~(change >> 1) : change >> 1;
    covered += pairs.take_leb128() * instruction_bytes;
    if (distance < covered) return static_cast<int32_t>(value);
  }
  return std::nullopt;
}

std::optional<GoRule> GoTable::rule(uint64_t address) const {
  const std::optional<size_t> index = index_at(address);
  if (!index) return std::nullopt;
  const uint64_t description = description_of(*index);
  const uint32_t frame_sizes = word_at(description + frame_sizes_at);
  // C code that Go's linker has taken in has no sizes.
  const auto frame_bytes =
      frame_sizes ? value_at(steps_ + frame_sizes, address - address_of(*index)) : std::nullopt;
  if (!frame_bytes || *frame_bytes < 0) return std::nullopt;
  const uint32_t flags =
      word_at(description + (word_at(0) == magic_1_18 ? flags_at_1_18 : flags_at_1_20));
  // Go counts its signal handler as a first frame, but the code that it interrupted lies beyond.
  const bool handles_signals = function(*index).name == "runtime.sigtramp";
  return GoRule{static_cast<uint32_t>(*frame_bytes), flags & top_frame && !handles_signals,
                flags & writes_stack_pointer || handles_signals};
}

}  // namespace pfx
