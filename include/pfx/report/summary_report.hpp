#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "pfx/report/summary_collector.hpp"

namespace pfx {

class FileFinder;

// Each runs on the decoding thread.
struct SummaryHooks {
  // Asks for the kernel's rows, and for print_now() once they have been delivered.
  std::function<void()> request_snapshot;
  // If set, ends a line that the trace has left open on the same output.
  std::function<void()> before_printing;
  // A call's stack, one frame a line and the innermost first; valid until the next call.
  std::function<std::string_view(const Call&)> stack_of;
};

// Shows its totals at each --interval. That goes by the trace's clock, so a replay does the same.
class PeriodicSummary : public SummaryCollector {
 public:
  // Shows the totals so far. Not to be called after on_finish.
  virtual void print_now() = 0;

  void on_tick(uint64_t time_ns) override;

 protected:
  PeriodicSummary(SummaryBy by, const SummaryConfig& config, SummaryHooks hooks);
  const SummaryHooks& hooks() const { return hooks_; }

 private:
  SummaryHooks hooks_;
  uint64_t interval_ns_;
  uint64_t next_ns_;
};

// The sink behind -c and -C.
class SummaryReport final : public PeriodicSummary {
 public:
  SummaryReport(const SummaryConfig& config, std::unique_ptr<SummaryRenderer> renderer,
                SummaryHooks hooks = {});
  ~SummaryReport() override;

  void print_now() override;
  void on_start(const TraceContext& context) override;
  void on_call(const Call& call) override;
  void on_finish(const TraceEnd& end) override;

 private:
  SummaryColumn sort_by_;
  std::unique_ptr<SummaryRenderer> renderer_;
  std::unique_ptr<FileFinder> files_;
};

}  // namespace pfx
