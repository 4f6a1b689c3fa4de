#include "pfx/report/text/dump.hpp"

namespace pfx {
namespace {

constexpr size_t row_bytes = 16;

void append_hex(TextBuffer& out, size_t value, unsigned digits) {
  while (digits-- > 0) out += "0123456789abcdef"[(value >> (4 * digits)) % 16];
}

void append_row(TextBuffer& out, Bytes row) {
  for (size_t i = 0; i < row_bytes; ++i) {
    out += i % 8 == 0 ? "  " : " ";
    if (i < row.size()) {
      append_hex(out, static_cast<size_t>(row[i]), 2);
    } else {
      out += "  ";
    }
  }
  out += "  ";
  for (size_t i = 0; i < row_bytes; ++i) {
    const char c = i < row.size() ? static_cast<char>(row[i]) : ' ';
    out += c >= ' ' && c <= '~' ? c : '.';
  }
}

void append_rows(TextBuffer& out, Bytes bytes, uint64_t length) {
  unsigned offset_digits = 5;
  while (offset_digits < 16 && (length - 1) >> (4 * offset_digits) != 0) ++offset_digits;
  for (size_t offset = 0; offset < bytes.size(); offset += row_bytes) {
    out += " | ";
    append_hex(out, offset, offset_digits);
    append_row(out, bytes.subspan(offset, std::min(row_bytes, bytes.size() - offset)));
    out += " |\n";
  }
  if (bytes.size() < length) out += " | ...\n";
}

class Dumper {
 public:
  Dumper(TextBuffer& out, const CallDetails& details) : out_(out), details_(details) {}

  void operator()(const DataBuffer& buffer) {
    const NumberSet& wanted =
        buffer.direction == DataDirection::read ? details_.dump_reads : details_.dump_writes;
    if (!wanted.contains(buffer.descriptor)) return;
    if (buffer.message_index != message_index_) {
      message_index_ = buffer.message_index;
      heading(" = ", buffer.vector_count, " buffers in vector ", message_index_);
    }
    if (buffer.length == 0) return;
    if (buffer.vector_index >= 0) {
      heading(" * ", buffer.length, " bytes in buffer ", buffer.vector_index);
    }
    append_rows(out_, buffer.bytes, buffer.length);
  }

 private:
  void heading(std::string_view mark, uint64_t count, std::string_view words, int index) {
    out_ += mark;
    out_.append_number(count);
    out_ += words;
    out_.append_number(index);
    out_ += '\n';
  }

  TextBuffer& out_;
  const CallDetails& details_;
  int message_index_ = -1;
};

}  // namespace

void append_data_dump(TextBuffer& out, const Decoder& decoder, const Call& call,
                      const CallDetails& details) {
  Dumper dumper(out, details);
  decoder.data_buffers(call, std::ref(dumper));
}

}  // namespace pfx
