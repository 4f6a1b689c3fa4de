#include "pfx/store/lasting_spans.hpp"

#include "pfx/process/span_records.hpp"

namespace pfx::store {

void LastingSpans::absorb(const pfx_header& header, Bytes record) {
  constexpr size_t most_bytes = 64 << 20;
  const bool is_span = header.type == PFX_RECORD_SPAN;
  const bool is_born = header.type == PFX_RECORD_THREAD && header.flags & PFX_THREAD_FORKED;
  if (!is_span && !is_born && header.type != PFX_RECORD_EXIT) return;
  if (const auto earlier = by_tid_.extract(header.tid)) bytes_ -= earlier.mapped().size();
  if (!is_span || !is_lasting_span(record) || bytes_ + record.size() > most_bytes) return;
  by_tid_[header.tid].assign(record.begin(), record.end());
  bytes_ += record.size();
}

void LastingSpans::write_at(uint64_t time_ns, const std::function<void(Bytes)>& write) const {
  for (auto [tid, record] : by_tid_) {
    end_span_at(record, time_ns);
    begin_span_at(record, time_ns);
    write(record);
  }
}

}  // namespace pfx::store
