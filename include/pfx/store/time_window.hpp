#pragma once

#include <functional>

#include "pfx/records/stream.hpp"
#include "pfx/store/lasting_spans.hpp"

namespace pfx::store {

// The part of a replay that --since, --until and --timeout leave, on the records' clock.
struct TimeSpan {
  uint64_t since_ns = 0;  // 0 if the replay starts with its recordings
  uint64_t until_ns = UINT64_MAX;
  // A SPAN record comes at the end of the time that it tells of, so later ones are wanted too.
  bool wants_later_spans = false;
  bool has_begun = false;  // on any node
  bool is_over = false;
};

// Passes on one node's records up to the end of the span, and dates its START at the beginning.
// Earlier records pass too, since they tell which threads live; hiding them is up to later stages.
class TimeWindow final : public RecordSink {
 public:
  // `begin` is called before the first record that lies within a span that starts late.
  TimeWindow(TimeSpan& span, std::function<void()> begin, RecordSink& next)
      : span_(span), begin_(std::move(begin)), next_(next), has_begun_(span.since_ns == 0) {}

  void on_records(Bytes records) override;
  // Once the span is over: calls that are still blocked have waited until its end, and not just
  // until the last record.
  void pass_the_end();

 private:
  void begin();
  void take_early(const pfx_header& header, Bytes record);
  void take_late(const pfx_header& header, Bytes record);

  TimeSpan& span_;
  std::function<void()> begin_;
  RecordSink& next_;
  LastingSpans lasting_;
  bool has_begun_;
  bool has_passed_any_ = false;
};

}  // namespace pfx::store
