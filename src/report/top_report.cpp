#include "pfx/report/top_report.hpp"

namespace pfx {

TopReport::TopReport(const SummaryConfig& config, SummaryHooks hooks)
    : PeriodicSummary(SummaryBy::thread, config, std::move(hooks)),
      view_(config.by, config.sort_by) {}

void TopReport::draw() {
  screen_.draw(view_.lines(screen_.size()));
  drawn_ = true;
}

void TopReport::print_now() {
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
