#include "pfx/report/summary_report.hpp"

namespace pfx {

SummaryReport::SummaryReport(const SummaryConfig& config, std::unique_ptr<SummaryRenderer> renderer,
                             SummaryHooks hooks)
    : SummaryCollector(config.by, config.needs_kernel_rows()),
      by_(config.by),
      sort_by_(config.sort_by),
      timer_(config.interval_ns),
      renderer_(std::move(renderer)),
      hooks_(std::move(hooks)) {}

void SummaryReport::print_now() {
  Summary totals = summary();
  sort_summary(totals, sort_by_);
  if (hooks_.before_printing) hooks_.before_printing();
  renderer_->render(totals);
}

void SummaryReport::on_call(const Call& call) {
  SummaryCollector::on_call(call);
  if (call.state != CallState::returned) return;
  if (by_ == SummaryBy::stack) count_under(hooks_.stack_of(call), call);
}

void SummaryReport::on_tick(uint64_t time_ns) {
  SummaryCollector::on_tick(time_ns);
  if (!timer_.due(elapsed_ns())) return;
  if (uses_rows()) {
    hooks_.request_snapshot();
  } else {
    print_now();
  }
}

void SummaryReport::on_finish(const TraceEnd& end) {
  SummaryCollector::on_finish(end);
  print_now();
}

}  // namespace pfx
