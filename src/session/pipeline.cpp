#include "pfx/session/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/base/units.hpp"
#include "pfx/formats/gap_lines.hpp"
#include "pfx/session/needs.hpp"
#include "pfx/sources/sources.hpp"

namespace pfx {

// One node's own copy of a report, under a heading.
class Pipeline::NodeReport final : public EventSink {
 public:
  NodeReport(Pipeline& pipeline, const ReportKind& kind, const std::string& node)
      : filter(pipeline.config_.filter),
        output_(pipeline.output_),
        report_(recipe_of(kind, pipeline.config_).make({output_, pipeline.frames_})) {
    if (pipeline.config_.format == Format::text)
      heading_ = fmt::format("Node {}:\n", printable(node));
    filter.add(*this);
    filter.add(*report_);
  }
  void on_finish(const TraceEnd& /*end*/) override { output_.write(heading_); }

  EventFilter filter;

 private:
  Output& output_;
  std::string heading_;
  std::unique_ptr<Report> report_;
};

Pipeline::Pipeline(const Config& config, std::function<void()> request_totals,
                   std::function<CpuShare()> cpu_share)
    : config_(config),
      needs_(merged_needs(config)),
      wanted_(config.store.streams ? std::vector<const ReportKind*>() : wanted_reports(config)),
      output_(config.output),
      frames_(config.code),
      filter_(config.filter, config.stop.syscall_limit) {
  if (!config.store.nodes.empty()) fleet_.emplace(filter_);
  if (config.code.any()) filter_.add(frames_);
  const auto end_open_lines = [this] {
    for (const auto& report : reports_) report->end_open_line();
  };
  // Text that is still being formatted would not count towards --max-output in time.
  if (config.output.max_bytes != 0) cpu_share = {};
  const ReportTools tools{output_, frames_, std::move(request_totals), end_open_lines,
                          std::move(cpu_share)};
  for (const ReportKind* kind : wanted_) {
    if (!fleet_ || !kind->is_per_node)
      filter_.add(*reports_.emplace_back(recipe_of(*kind, config).make(tools)));
  }
}

Tracker& Pipeline::add_tracker() {
  Tracker& tracker = trackers_.emplace_back();
  tracker.set_operation_wait(config_.filter.get<DurationCondition>().least_ns);
  for (const Source& source : all_sources()) {
    for (const pfx_record_type type : source.record_types) {
      const auto needs_type = [&](const Source& any) {
        return needs_.has(any.kernel.id) && std::ranges::count(any.record_types, type) != 0;
      };
      if (std::ranges::none_of(all_sources(), needs_type)) tracker.ignore(type);
    }
  }
  return tracker;
}

RecordSink& Pipeline::connect(Tracker& tracker, FanOut& events, const std::string& node,
                              const NodeOrigin& origin) {
  if (!fleet_) {
    events.add(filter_);
    return tracker;
  }
  RecordSink& records = fleet_->add_node(node, origin, tracker, events);
  for (const ReportKind* kind : wanted_) {
    if (!kind->is_per_node) continue;
    auto report = std::make_unique<NodeReport>(*this, *kind, node);
    events.add(report->filter);
    node_reports_.push_back(std::move(report));
  }
  return records;
}

void Pipeline::after_totals() {
  for (const auto& report : reports_) report->on_totals();
}

bool Pipeline::wants_no_more() const {
  return filter_.limit_reached() || output_.stopped() ||
         std::ranges::any_of(reports_, &Report::wants_no_more);
}

// An answer or a file of JSON may be read without its stderr, so it names its gaps itself.
void Pipeline::write_gaps() {
  if (wanted_.empty() || wanted_.back()->named_recipe) return;  // those add gaps of their own
  const ReportKind& main = **std::ranges::max_element(wanted_, {}, &ReportKind::answer);
  const bool is_answer = main.answer == Answer::summary || main.answer == Answer::waiting_threads;
  if (config_.format != Format::json && (!is_answer || output_.is_stderr())) return;
  for (const GapText& gap : gaps_of(filter_.end())) {
    if (gap.gap == Gap::hidden_operations) continue;  // the syscalls are whole without them
    const bool is_counted = gap.gap == Gap::lost_calls || gap.gap == Gap::unsummarised_calls;
    if (!is_counted || main.answer == Answer::waiting_threads)
      write_gap_line(output_, config_.format, main.name, gap.reason);
  }
}

// No report knows of these, so they follow the last. One that stands alone takes no further line.
void Pipeline::write_replay_gap(std::string_view heading, std::string_view reason) {
  if (wanted_.empty() || wanted_.back()->is_alone) return;
  const ReportKind& main = wanted_.back()->named_recipe
                               ? *wanted_.back()
                               : **std::ranges::max_element(wanted_, {}, &ReportKind::answer);
  const bool is_answer =
      main.named_recipe || main.answer == Answer::summary || main.answer == Answer::waiting_threads;
  if (config_.format == Format::json || (is_answer && !output_.is_stderr()))
    write_gap_line(output_, config_.format, main.name, reason, heading);
}

void Pipeline::finish(std::vector<std::string> input_gaps) {
  if (fleet_) fleet_->finish();
  for (Tracker& tracker : trackers_) tracker.finish();
  write_gaps();
  std::vector<std::string> notices;
  if (fleet_ && fleet_->unspliced() != 0) {
    input_gaps.push_back(notices.emplace_back(fmt::format(
        "{} recordings were named too late to go on from an earlier one of their machine",
        fleet_->unspliced())));
  }
  for (const std::string& reason : input_gaps) write_replay_gap("Incomplete", reason);
  if (const uint64_t between_ns = fleet_ ? fleet_->unrecorded_ns() : 0;
      between_ns != 0 && !config_.blocked) {
    const std::string gap = fmt::format("up to {} ms between the recordings of a process",
                                        (between_ns - 1) / millisecond_ns + 1);
    notices.push_back("not recorded: " + gap);
    write_replay_gap("Not recorded", config_.format == Format::json ? notices.back() : gap);
  }
  output_.close();
  if (const std::optional<Error> failure = output_.failure()) throw Error(*failure);
  for (const std::string& notice : notices) notify(notice);
  const bool is_quiet =
      config_.store.streams || (config_.details.quiet_chosen && config_.details.quiet.attach);
  for (const GapText& gap : gaps_of(filter_.end())) {
    if (gap.gap != Gap::hidden_operations || !is_quiet) notify(gap.notice);
  }
}

}  // namespace pfx
