#include "pfx/session/pipeline.hpp"

#include <fmt/core.h>

#include "pfx/report/annotate_report.hpp"
#include "pfx/report/folded_report.hpp"
#include "pfx/report/json_report.hpp"
#include "pfx/report/json_summary.hpp"
#include "pfx/report/perfetto_report.hpp"
#include "pfx/report/summary_report.hpp"
#include "pfx/report/summary_text.hpp"
#include "pfx/report/text_code.hpp"
#include "pfx/report/text_report.hpp"
#include "pfx/report/top_report.hpp"

namespace pfx {
namespace {

std::unique_ptr<SummaryRenderer> summary_renderer(const Config& config, Output& output) {
  if (config.format.format == Format::json) {
    return std::make_unique<JsonSummary>(config.summary, output);
  }
  return std::make_unique<SummaryText>(config.summary, output);
}

void report_losses(const TraceEnd& end) {
  if (end.lost_calls != 0) {
    notify(
        fmt::format("lost {}{} calls; raise --buffer-size or --spool-size, write to a file with "
                    "-o, or trace less with -e",
                    end.loss_inexact ? "at least " : "", end.lost_calls));
  } else if (end.loss_inexact) {
    notify(
        "some calls may be missing: the kernel skipped hooks while they were preempted; "
        "preempt=voluntary avoids that");
  }
  if (end.lost_events != 0) {
    notify(fmt::format("lost {} signal, fork, exec or exit events; raise --buffer-size",
                       end.lost_events));
  }
  if (end.unsummarised_calls != 0) {
    notify(
        fmt::format("{} calls are missing from the summary, because the kernel's table was full; "
                    "trace less with -e",
                    end.unsummarised_calls));
  }
}

}  // namespace

Pipeline::Pipeline(const Config& config, std::function<void()> request_snapshot)
    : output_(config.output),
      descriptor_labels_(config.text.descriptors, config.decode.hex_strings),
      filter_(config.filter, config.stop.syscall_limit, fan_out_),
      tracker_(filter_) {
  add_reports(config, std::move(request_snapshot));
}

template <typename Report>
Report& Pipeline::add(std::unique_ptr<Report> report) {
  Report& added = *report;
  fan_out_.add(added);
  reports_.push_back(std::move(report));
  return added;
}

void Pipeline::add_reports(const Config& config, std::function<void()> request_snapshot) {
  SummaryHooks hooks{.request_snapshot = std::move(request_snapshot)};
  const Format format = config.format.format;
  const bool prints_calls = !config.summary.hides_calls() && !config.format.record_only;
  const CodeConfig& code = config.code;
  const bool by_calls = config.summary.sort_by == SummaryColumn::calls;
  FrameTable* frames = nullptr;
  if (code.any()) {
    frames = &add(std::make_unique<FrameTable>(
        FrameTable::Wanted{.stacks = code.stacks, .source = code.source, .names = code.symbols}));
    const auto labels = std::make_shared<CodeLabels>(*frames, code.stacks);
    hooks.stack_of = [labels](const Call& call) { return labels->summary_key(call); };
    code_labels_ = labels;
  }
  if (prints_calls && format == Format::folded) {
    add(std::make_unique<FoldedReport>(output_, *frames, by_calls));
  } else if (prints_calls && format == Format::json) {
    add(std::make_unique<JsonReport>(output_, config.decode, config.text, frames));
  } else if (prints_calls && format == Format::perfetto) {
    add(make_perfetto_report(output_, config.decode, config.text, code_labels_.get()));
  } else if (prints_calls && format == Format::text) {
    TextReport& text = add(
        std::make_unique<TextReport>(output_, config.text, config.decode, config.filter.signals));
    if (config.text.descriptors.any()) text.add(descriptor_labels_);
    if (code_labels_) text.add(*code_labels_);
    hooks.before_printing = [&text] { text.end_open_line(); };
  }
  if (config.summary.top) {
    summary_ = top_ = &add(std::make_unique<TopReport>(config.summary, std::move(hooks)));
  } else if (config.summary.prints_summary()) {
    summary_ = &add(std::make_unique<SummaryReport>(
        config.summary, summary_renderer(config, output_), std::move(hooks)));
  }
  if (code.annotate && !config.format.record_only) {
    add(std::make_unique<AnnotateReport>(output_, *frames, by_calls));
  }
}

void Pipeline::after_snapshot() {
  if (summary_) summary_->print_now();
}

bool Pipeline::wants_no_more() const {
  return filter_.limit_reached() || output_.stopped() || (top_ && top_->quit());
}

void Pipeline::finish() {
  tracker_.finish();
  output_.close();
  if (const std::optional<Error> failure = output_.failure()) throw Error(*failure);
  report_losses(tracker_.end());
}

}  // namespace pfx
