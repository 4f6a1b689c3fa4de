#include "pfx/runtimes/python/code_object.hpp"

#include <iconv.h>

#include "pfx/base/byte_cursor.hpp"
#include "pfx/base/on_leave.hpp"

namespace pfx {
namespace {

constexpr uint64_t max_python_name_length = 4096;
constexpr uint64_t max_line_table_bytes = (1 << 20) - 64;  // BPF sends no more
constexpr int64_t code_unit_bytes = 2;

std::string python_text_to_utf8(std::wstring characters) {
  iconv_t converter = iconv_open("UTF-8", "WCHAR_T");
  const OnLeave close([&] { iconv_close(converter); });
  std::string text(characters.size() * sizeof(wchar_t), '\0');
  char *from = reinterpret_cast<char*>(characters.data()), *to = text.data();
  size_t left = text.size(), room = text.size();
  // Python keeps a byte of a file's name that is no UTF-8 in the low half of a lone surrogate.
  for (; iconv(converter, &from, &left, &to, &room) == SIZE_MAX; left -= sizeof(wchar_t), --room) {
    *to++ = *from;
    from += sizeof(wchar_t);
  }
  text.resize(text.size() - room);
  return text;
}

std::optional<std::string> read_python_text(ProcessMemory& memory, const pfx_python_layout& layout,
                                            uint64_t address) {
  const auto length = memory.value<uint64_t>(address + layout.length_at);
  const uint32_t state = memory.value<uint32_t>(address + layout.state_at).value_or(0);
  const uint32_t width = pfx_python_text_width(&layout, state);
  if (!length || *length > max_python_name_length || !std::has_single_bit(width)) {
    return std::nullopt;
  }
  auto bytes = memory.bytes(address + pfx_python_text_at(&layout, state), *length * width);
  if (!bytes || state & layout.ascii_mask) return bytes;
  std::wstring characters;
  for (ByteCursor rest(std::as_bytes(std::span(*bytes))); !rest.empty();) {
    characters += static_cast<wchar_t>(rest.take_number(width));
  }
  return python_text_to_utf8(std::move(characters));
}

// The three forms of the line table. Each gives what is added to the first line, and `no_line` for
// an instruction that has none.
constexpr int64_t no_line = INT64_MIN;

// Pairs of a number of bytes, and the change of the line after them.
int64_t line_in_3_9(ByteCursor table, int64_t offset) {
  int64_t line = 0;
  while (!table.empty() && (offset -= table.take<uint8_t>()) >= 0) line += table.take<int8_t>();
  return line;
}

// Pairs of a number of bytes, and the change of the line for them.
std::optional<int64_t> line_in_3_10(ByteCursor table, int64_t offset) {
  for (int64_t line = 0; !table.empty();) {
    offset -= table.take<uint8_t>();
    const auto change = table.take<int8_t>();
    if (change != INT8_MIN) line += change;
    if (offset < 0) return change != INT8_MIN ? line : no_line;
  }
  return std::nullopt;
}

// Six bits to a byte, the lowest first. The number's lowest bit is its sign.
int64_t take_line_change(ByteCursor& table) {
  uint64_t number = 0;
  for (unsigned shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6) {
    byte = table.take<uint8_t>();
    number |= uint64_t{byte & 63} << shift;
  }
  const auto size = static_cast<int64_t>(number >> 1);
  return number & 1 ? -size : size;
}

// Only the first byte of an entry has its top bit set. It holds the form, and how many
// instructions the entry covers.
std::optional<int64_t> line_in_3_11(ByteCursor table, int64_t offset) {
  enum Form { same_line = 10, no_columns = 13, long_form = 14, without_line = 15 };
  for (int64_t line = 0; !table.empty();) {
    const auto head = table.take<uint8_t>();
    if (!(head & 0x80)) continue;
    const int form = head >> 3 & 15;
    if (form == no_columns || form == long_form) line += take_line_change(table);
    if (form > same_line && form < no_columns) line += form - same_line;
    offset -= ((head & 7) + 1) * code_unit_bytes;
    if (offset < 0) return form != without_line ? line : no_line;
  }
  return std::nullopt;
}

}  // namespace

std::optional<CodeObject> CodeObject::read(ProcessMemory& memory, const pfx_python_layout& layout,
                                           uint64_t address) {
  const uint64_t table = memory.pointer(address + layout.lines_at);
  const uint64_t table_bytes =
      memory.value<uint64_t>(table + layout.length_at).value_or(UINT64_MAX);
  if (table_bytes > max_line_table_bytes) return std::nullopt;
  auto lines = memory.bytes(table + layout.bytes_data_at, table_bytes);
  auto name = read_python_text(memory, layout, memory.pointer(address + layout.name_at));
  auto file = read_python_text(memory, layout, memory.pointer(address + layout.file_at));
  const auto first_line = memory.value<int32_t>(address + layout.first_line_at);
  const auto first_traceable = memory.value<int32_t>(address + layout.first_traceable_at);
  if (!lines || !name || !file || !first_line || !first_traceable) return std::nullopt;
  CodeObject code;
  code.version_ = layout.version;
  code.name_ = std::move(*name);
  code.file_ = std::move(*file);
  code.line_table_ = std::move(*lines);
  code.first_line_ = *first_line;
  if (layout.first_traceable_at != 0) code.first_traceable_ = *first_traceable * code_unit_bytes;
  return code;
}

std::optional<uint32_t> CodeObject::line_at(int64_t offset) const {
  const ByteCursor table(std::as_bytes(std::span(line_table_)));
  const std::optional<int64_t> change = offset < 0           ? 0
                                        : version_ == 0x0309 ? line_in_3_9(table, offset)
                                        : version_ == 0x030a ? line_in_3_10(table, offset)
                                                             : line_in_3_11(table, offset);
  if (!change) return std::nullopt;
  return *change == no_line ? 0 : std::clamp<int64_t>(first_line_ + *change, 0, INT32_MAX);
}

}  // namespace pfx
