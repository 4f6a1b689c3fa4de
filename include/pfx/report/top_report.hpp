#pragma once

#include <atomic>

#include "pfx/report/summary_report.hpp"
#include "pfx/report/top_screen.hpp"
#include "pfx/report/top_view.hpp"

namespace pfx {

// The sink behind --top. Keys and resizes are noticed at ticks, so it needs no thread of its own.
class TopReport final : public PeriodicSummary {
 public:
  // Throws Error if there is no terminal to draw on.
  TopReport(const SummaryConfig& config, SummaryHooks hooks);

  void print_now() override;
  void on_tick(uint64_t time_ns) override;
  // Gives the terminal back, as destruction also does.
  void on_finish(const TraceEnd& end) override;

  // The user has asked to end the trace. May be called from any thread.
  bool quit() const { return quit_; }

 private:
  void draw();

  TopSampler sampler_;
  TopView view_;
  TopScreen screen_;
  bool drawn_ = false;
  std::atomic<bool> quit_ = false;
};

}  // namespace pfx
