#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "pfx/filter/event_filter.hpp"
#include "pfx/formats/report.hpp"
#include "pfx/io/output.hpp"
#include "pfx/process/fleet.hpp"
#include "pfx/session/config.hpp"
#include "pfx/session/reports.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {

// From records to the output: trackers, filter and reports. A replay runs the same as a live trace.
class Pipeline {
 public:
  // Opens the output; throws Error. `config` must outlive the pipeline.
  // `request_totals` and `cpu_share` are as in ReportTools.
  explicit Pipeline(const Config& config, std::function<void()> request_totals = {},
                    std::function<CpuShare()> cpu_share = {});

  // A trace has one tracker, and a merged replay one for each node.
  Tracker& add_tracker();
  // Leads to the reports from `events`, which is that tracker or a stage behind it. Returns where
  // to feed the records.
  RecordSink& connect(Tracker& tracker, FanOut& events, const std::string& node = {},
                      const NodeOrigin& origin = {});
  // Further sinks may be added to it, to see what the reports see.
  FanOut& filtered() { return filter_; }
  const Output& output() const { return output_; }

  // The requested totals have been delivered.
  void after_totals();
  // A limit was reached, or the output takes no more. May be called from any thread.
  bool wants_no_more() const;
  // Closes the output and tells the user what was lost. Throws Error if the output failed.
  // `input_gaps` says what a replay could not read.
  void finish(std::vector<std::string> input_gaps = {});

 private:
  class NodeReport;

  void write_gaps();
  void write_replay_gap(std::string_view heading, std::string_view reason);

  const Config& config_;
  const CaptureNeeds needs_;
  const std::vector<const ReportKind*> wanted_;
  Output output_;
  FrameTable frames_;
  std::vector<std::unique_ptr<Report>> reports_;
  EventFilter filter_;
  std::deque<Tracker> trackers_;
  std::vector<std::unique_ptr<EventSink>> node_reports_;
  std::optional<Fleet> fleet_;
};

}  // namespace pfx
