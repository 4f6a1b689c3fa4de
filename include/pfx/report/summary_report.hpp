#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "pfx/report/summary_collector.hpp"

namespace pfx {

// Tells, from the trace's own clock, when each --interval is over.
class IntervalTimer {
 public:
  explicit IntervalTimer(uint64_t interval_ns) : interval_ns_(interval_ns), next_ns_(interval_ns) {}

  // True once for each interval that has ended; those that were missed are skipped.
  bool due(uint64_t elapsed_ns) {
    if (interval_ns_ == 0 || elapsed_ns < next_ns_) return false;
    next_ns_ = (elapsed_ns / interval_ns_ + 1) * interval_ns_;
    return true;
  }

 private:
  uint64_t interval_ns_;
  uint64_t next_ns_;
};

// Each runs on the decoding thread.
struct SummaryHooks {
  // Asks for the kernel's rows, and for print_now() once they have been delivered.
  std::function<void()> request_snapshot;
  // If set, ends a line that the trace has left open on the same output.
  std::function<void()> before_printing;
  // A call's stack, one frame a line and the innermost first; valid until the next call.
  std::function<std::string_view(const Call&)> stack_of;
};

// The sink behind -c and -C. Prints at each --interval, on demand and at the end.
class SummaryReport final : public SummaryCollector {
 public:
  SummaryReport(const SummaryConfig& config, std::unique_ptr<SummaryRenderer> renderer,
                SummaryHooks hooks = {});

  // Prints the totals so far.
  void print_now();

  void on_call(const Call& call) override;
  void on_tick(uint64_t time_ns) override;
  void on_finish(const TraceEnd& end) override;

 private:
  SummaryBy by_;
  SummaryColumn sort_by_;
  IntervalTimer timer_;
  std::unique_ptr<SummaryRenderer> renderer_;
  SummaryHooks hooks_;
};

}  // namespace pfx
