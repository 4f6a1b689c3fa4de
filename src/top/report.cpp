#include "pfx/top/report.hpp"

namespace pfx {

ReportRecipe top_report(const SummaryConfig& config) {
  return {
      {.summary_rows = true, .blocked_calls = true, .exact_times = true, .container_names = true},
      [&config](const ReportTools& tools) { return std::make_unique<TopReport>(tools, config); }};
}

TopReport::TopReport(const ReportTools& tools, const SummaryConfig& config)
    : PeriodicSummary(tools, SummaryBy::thread, config.interval_ns),
      view_(config.by.first(), config.sort_by) {}

void TopReport::draw() {
  screen_.draw(view_.lines(screen_.size()));
  drawn_ = true;
}

void TopReport::on_snapshot() {
  view_.show(sampler_.sample(summary()));
  forget_ended_threads();
  draw();
}

void TopReport::on_tick(uint64_t time_ns) {
  bool changed = screen_.resize() || !drawn_;
  while (const auto key = drawn_ ? screen_.read_key() : std::nullopt) {
    if (key == TopKey::quit) quit_ = true;
    view_.press(*key);
    changed = true;
  }
  if (changed) draw();
  PeriodicSummary::on_tick(time_ns);
}

void TopReport::on_finish(const TraceEnd& /*end*/) { screen_.close(); }

}  // namespace pfx
