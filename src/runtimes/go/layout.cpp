#include "pfx/runtimes/go/layout.hpp"

#include <algorithm>
#include <array>

#include "pfx/base/byte_cursor.hpp"
#include "pfx/base/words.hpp"
#include "pfx/runtimes/go/code_references.hpp"

namespace pfx {
namespace {

constexpr size_t go_word = 8;
constexpr size_t max_goroutine_bytes = 4096;
constexpr size_t max_go_fields = 256;
constexpr size_t max_go_word_bytes = 64;
constexpr size_t max_go_words = 256;

// The descriptor of a type, which the garbage collector and package reflect use.
class GoType {
 public:
  struct Field {
    uint64_t offset = 0;
    uint64_t type = 0;
  };

  GoType(const ElfFile& file, uint64_t address) : file_(file), address_(address) {}

  uint64_t size() const { return word(address_); }

  // Nothing unless this is a struct that has it.
  std::optional<Field> field(std::string_view name) const {
    if ((load<uint8_t>(file_.read(address_ + kind_at, 1)) & kind_mask) != struct_kind) return {};
    const uint64_t fields = word(address_ + fields_at),
                   count = word(address_ + fields_at + go_word);
    for (uint64_t index = 0; count <= max_go_fields && index < count; ++index) {
      const uint64_t entry = fields + index * 3 * go_word;  // name, type and offset
      if (has_name(word(entry), name))
        return Field{word(entry + 2 * go_word), word(entry + go_word)};
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kind_at = 23, fields_at = 56;
  static constexpr uint8_t kind_mask = 0x1f, struct_kind = 25;

  uint64_t word(uint64_t address) const { return file_.pointer_at(address, go_word); }

  // A name is a byte of flags, its length and its text.
  bool has_name(uint64_t address, std::string_view name) const {
    const std::vector<std::byte> bytes = file_.read(address + 1, max_go_word_bytes);
    ByteCursor text(bytes);
    return as_text(text.take_bytes(text.take_leb128())) == name;
  }

  const ElfFile& file_;
  uint64_t address_;
};

bool read_goroutine_type(const ElfFile& file, uint64_t address, GoLayout& layout) {
  const GoType goroutine(file, address);
  const uint64_t size = layout.goroutine_bytes = goroutine.size();
  // Go 1.18 doubles each offset. The stack's bounds come first, so the next field tells.
  const auto bounds = goroutine.field("stack"), guard = goroutine.field("stackguard0");
  if (!bounds || !guard || size > max_goroutine_bytes) return false;
  const int shift = guard->offset == 2 * GoType(file, bounds->type).size() ? 1 : 0;

  bool has_all = true;
  const auto offset_of = [&](std::string_view path, uint64_t width = go_word) {
    GoType::Field found{0, address};
    for (const std::string_view name : split(path, ".")) {
      const GoType::Field inner = GoType(file, found.type).field(name).value_or(GoType::Field{});
      found = {found.offset + (inner.offset >> shift), inner.type};
    }
    has_all &= found.type != 0 && GoType(file, found.type).size() == width && found.offset < size;
    return found.offset;
  };
  layout.fields = {.self = offset_of("sched.g"),
                   .id = offset_of("goid"),
                   .status = offset_of("atomicstatus", sizeof(uint32_t)),
                   .wait_reason = offset_of("waitreason", sizeof(uint8_t)),
                   .waiting_since = offset_of("waitsince"),
                   .times_descheduled = offset_of("trackingSeq", sizeof(uint8_t)),
                   .saved_sp = offset_of("sched.sp"),
                   .saved_pc = offset_of("sched.pc"),
                   .saved_lr = offset_of("sched.lr"),
                   .syscall_sp = offset_of("syscallsp"),
                   .syscall_pc = offset_of("syscallpc"),
                   .outermost_sp = offset_of("stktopsp"),
                   .creator_pc = offset_of("gopc"),
                   .start_pc = offset_of("startpc")};
  return has_all;
}

// Nothing if the bytes there are not a short Go string.
std::optional<std::string> go_word_at(const ElfFile& file, uint64_t address) {
  const uint64_t length = file.pointer_at(address + go_word, go_word);
  if (length > max_go_word_bytes) return std::nullopt;
  const std::vector<std::byte> text = file.read(file.pointer_at(address, go_word), length);
  return text.size() == length ? std::optional<std::string>(as_text(text)) : std::nullopt;
}

// The array of strings, among `candidates`, whose second is `second`. Nothing marks its end, so
// other strings may follow, at indexes that the runtime never uses.
std::vector<std::string> find_go_words(const ElfFile& file, std::span<const uint64_t> candidates,
                                       std::string_view second) {
  constexpr size_t string_bytes = 2 * go_word;
  const auto array = std::ranges::find_if(candidates, [&](uint64_t address) {
    return go_word_at(file, address + string_bytes) == second;
  });
  std::vector<std::string> words;
  while (array != candidates.end() && words.size() < max_go_words) {
    std::optional<std::string> word = go_word_at(file, *array + words.size() * string_bytes);
    if (!word) break;
    words.push_back(std::move(*word));
  }
  return words;
}

// The compiler inlines `inner` into `outer`, unless it is told not to.
std::vector<uint64_t> data_used_by_either(Module& module, std::string_view outer,
                                          std::string_view inner) {
  std::vector<uint64_t> addresses = data_used_by(module, outer);
  std::ranges::copy(data_used_by(module, inner), std::back_inserter(addresses));
  return addresses;
}

// The runtime's reader without a lock loads the length and then the pointer, and nothing else that
// the list's writer uses.
bool find_goroutine_list(Module& module, GoLayout& layout) {
  const std::vector<uint64_t> written = data_used_by(module, "runtime.allgadd");
  std::vector<uint64_t> shared;
  for (const uint64_t address :
       data_used_by_either(module, "runtime.forEachGRace", "runtime.atomicAllG")) {
    if (std::ranges::count(written, address) && !std::ranges::count(shared, address)) {
      shared.push_back(address);
    }
  }
  if (shared.size() != 2) return false;
  layout.list_length = shared[0];
  layout.list = shared[1];
  return true;
}

}  // namespace

std::optional<GoLayout> GoLayout::of(Module& module) {
  const ElfFile& file = module.file();
  const GoTable& table = module.go_table();
  GoLayout layout;
  // This function allocates a goroutine, for which it needs the type.
  const bool has_type = std::ranges::any_of(data_used_by(module, "runtime.malg"), [&](uint64_t at) {
    return read_goroutine_type(file, at, layout);
  });
  if (!has_type || !find_goroutine_list(module, layout)) return std::nullopt;

  const std::vector<uint64_t> printed =
      data_used_by_either(module, "runtime.goroutineheader", "runtime.waitReason.String");
  layout.statuses = find_go_words(file, printed, "runnable");
  layout.wait_reasons = find_go_words(file, printed, "GC assist marking");

  // The number for wrappers differs between releases. This function always has it.
  const auto wrapper = table.function_named("runtime.deferreturn");
  const auto levels = wrapper ? table.levels(wrapper->address) : std::vector<GoTable::Level>();
  if (layout.statuses.empty() || layout.wait_reasons.empty() || levels.empty()) return std::nullopt;
  layout.wrapper_kind = levels.back().kind;
  return layout;
}

}  // namespace pfx
