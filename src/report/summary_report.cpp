#include "pfx/report/summary_report.hpp"

#include "pfx/report/summary_files.hpp"

namespace pfx {

PeriodicSummary::PeriodicSummary(SummaryBy by, const SummaryConfig& config, SummaryHooks hooks)
    : SummaryCollector(by, config.needs_kernel_rows()),
      hooks_(std::move(hooks)),
      interval_ns_(config.interval_ns),
      next_ns_(config.interval_ns) {}

void PeriodicSummary::on_tick(uint64_t time_ns) {
  SummaryCollector::on_tick(time_ns);
  if (interval_ns_ == 0 || elapsed_ns() < next_ns_) return;
  next_ns_ = (elapsed_ns() / interval_ns_ + 1) * interval_ns_;  // skips any that were missed
  if (uses_rows()) {
    hooks_.request_snapshot();
  } else {
    print_now();
  }
}

SummaryReport::SummaryReport(const SummaryConfig& config, std::unique_ptr<SummaryRenderer> renderer,
                             SummaryHooks hooks)
    : PeriodicSummary(config.by, config, std::move(hooks)),
      sort_by_(config.sort_by),
      renderer_(std::move(renderer)) {}

SummaryReport::~SummaryReport() = default;

void SummaryReport::on_start(const TraceContext& context) {
  SummaryCollector::on_start(context);
  if (by() == SummaryBy::file) files_ = std::make_unique<FileFinder>(context);
}

void SummaryReport::print_now() {
  Summary totals = summary();
  sort_summary(totals, sort_by_);
  if (hooks().before_printing) hooks().before_printing();
  renderer_->render(totals);
}

void SummaryReport::on_call(const Call& call) {
  SummaryCollector::on_call(call);
  if (call.state != CallState::returned) return;
  if (by() == SummaryBy::stack) count_under(hooks().stack_of(call), call);
  if (!files_) return;
  for (const FileUse& file : files_->files_of(call)) {
    CallStats& stats = count_under(file.identity, call, file.label);
    stats.bytes_read += file.bytes_read;
    stats.bytes_written += file.bytes_written;
  }
}

void SummaryReport::on_finish(const TraceEnd& end) {
  SummaryCollector::on_finish(end);
  print_now();
}

}  // namespace pfx
