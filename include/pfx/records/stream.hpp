#pragma once

#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/records/wire.h"

namespace pfx {

// A stage that takes the record stream.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  // Whole records, back to back, valid only during the call.
  virtual void on_records(Bytes records) = 0;
};

// Calls visit(header, record) for each record. Returns false at one whose length is impossible.
template <typename Visit>
bool for_each_record(Bytes records, Visit&& visit) {
  while (!records.empty()) {
    // Another CPU wrote these, and each record's place is known only once the last has been read.
    constexpr size_t read_ahead = 1024;
    for (size_t line = 0; line < 192 && read_ahead + line < records.size(); line += 64) {
      __builtin_prefetch(&records[read_ahead + line]);
    }
    const auto header = load<pfx_header>(records);
    if (header.length < sizeof header || header.length > records.size()) return false;
    visit(header, records.first(header.length));
    records = records.subspan(header.length);
  }
  return true;
}

inline pfx_header& header_of(pfx_header& record) { return record; }

template <typename Record>
pfx_header& header_of(Record& record) {
  return record.header;
}

// Appends `record`, with its type and length filled in, then `tail` and its padding.
template <typename Record>
void append_record(std::vector<std::byte>& stream, pfx_record_type type, Record record,
                   Bytes tail = {}) {
  const size_t length = padded_to_8(sizeof record + tail.size());
  header_of(record).type = static_cast<__u8>(type);
  header_of(record).length = static_cast<__u32>(length);
  const size_t start = stream.size();
  stream.resize(start + length);
  std::memcpy(&stream[start], &record, sizeof record);
  if (!tail.empty()) std::memcpy(&stream[start + sizeof record], tail.data(), tail.size());
}

}  // namespace pfx
