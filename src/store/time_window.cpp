#include "pfx/store/time_window.hpp"

#include <cstring>
#include <vector>

#include "pfx/process/span_records.hpp"

namespace pfx::store {

void TimeWindow::on_records(Bytes records) {
  if (has_begun_ && span_.until_ns == UINT64_MAX) return next_.on_records(records);
  for_each_record(records, [this](const pfx_header& header, Bytes record) {
    span_.is_over |= header.time_ns > span_.until_ns;
    if (span_.is_over) return take_late(header, record);
    has_passed_any_ = true;
    if (!has_begun_ && header.time_ns >= span_.since_ns) begin();
    has_begun_ ? next_.on_records(record) : take_early(header, record);
  });
}

void TimeWindow::begin() {
  has_begun_ = span_.has_begun = true;
  begin_();
  lasting_.write_at(span_.since_ns, [this](Bytes record) { next_.on_records(record); });
  lasting_ = {};
}

void TimeWindow::take_early(const pfx_header& header, Bytes record) {
  lasting_.absorb(header, record);
  std::vector<std::byte> moved;
  if (header.type == PFX_RECORD_START) {
    auto start = load<pfx_start>(record);
    start.header.time_ns = span_.since_ns;
    append_record(moved, PFX_RECORD_START, start);
  } else if (header.type == PFX_RECORD_END) {
    append_record(moved, PFX_RECORD_END, pfx_end{.header = {.time_ns = span_.since_ns}});
  }
  next_.on_records(moved.empty() ? record : Bytes(moved));
}

// The spans need their frames, and the nodes of a merge number those together.
void TimeWindow::take_late(const pfx_header& header, Bytes record) {
  const bool is_span = header.type == PFX_RECORD_SPAN;
  if (!span_.wants_later_spans) return;
  if (!is_span && header.type != PFX_RECORD_FRAME && header.type != PFX_RECORD_START) return;
  std::vector<std::byte> moved(record.begin(), record.end());
  pfx_header dated = header;
  dated.time_ns = std::min<uint64_t>(header.time_ns, span_.until_ns);
  if (is_span && !end_span_at(moved, dated.time_ns)) return;
  std::memcpy(moved.data(), &dated, sizeof dated);
  if (is_span && !has_begun_) begin();
  next_.on_records(moved);
}

void TimeWindow::pass_the_end() {
  std::vector<std::byte> tick;
  append_record(tick, PFX_RECORD_TICK, pfx_header{.time_ns = span_.until_ns});
  if (has_passed_any_) next_.on_records(tick);
}

}  // namespace pfx::store
