#include "pfx/session/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <deque>
#include <functional>
#include <vector>

#include "pfx/base/usable_cpus.hpp"
#include "pfx/control/replay_signals.hpp"
#include "pfx/filter/narrowing.hpp"
#include "pfx/filter/record_filter.hpp"
#include "pfx/process/span_records.hpp"
#include "pfx/session/input_guard.hpp"
#include "pfx/session/pipeline.hpp"
#include "pfx/session/recorded_options.hpp"
#include "pfx/store/excerpt.hpp"
#include "pfx/store/merger.hpp"
#include "pfx/store/origins.hpp"
#include "pfx/store/progress.hpp"
#include "pfx/store/time_window.hpp"
#include "pfx/store/writer.hpp"

namespace pfx {
namespace {

store::TimeSpan span_of(const Config& config, const store::Merger& merger) {
  const pfx_start& start = merger.start();
  const auto time_of = [&](const store::Moment& moment) {
    return moment.on_clock_of(start, merger.first_calls_ns());
  };
  store::TimeSpan span;
  if (config.store.since) span.since_ns = time_of(*config.store.since);
  if (config.store.until) span.until_ns = time_of(*config.store.until);
  if (start.header.length == 0) return span;  // there are no records
  if (span.until_ns < start.header.time_ns) {
    throw Error(fmt::format("--until is before the recording began, at {}; give a later time",
                            store::date_text(start, start.header.time_ns)));
  }
  if (span.until_ns < span.since_ns) throw Error("--until is before --since; swap them");
  if (span.since_ns <= start.header.time_ns) span.since_ns = 0;
  if (config.stop.timeout_ns != 0)
    span.until_ns =
        std::min<uint64_t>(span.until_ns, start.header.time_ns + config.stop.timeout_ns);
  return span;
}

// One node's records go through the window, the copy of --record and a tracker. Its events go
// through the narrowing, if there is one, and into the pipeline.
struct ReplayedNode {
  struct Marked final : RecordSink {
    Marked(store::NodeMarker& its_marker, uint32_t its_index)
        : marker(its_marker), index(its_index) {}
    void on_records(Bytes records) override { marker.write(index, records); }

    store::NodeMarker& marker;
    uint32_t index;
  };

  std::optional<Marked> marked;  // these two lead from the copy to its file
  std::optional<RecordFilter> filter;
  std::optional<store::TimeWindow> window;
  std::optional<store::Excerpt> copy;
  std::optional<Narrowing> shown;
  std::optional<Narrowing> copied;  // the copy begins late in a way of its own
};

// What a replay does with the spans of --report time.
struct SpanUse {
  bool is_wanted = false;
  // A filter cannot judge a span, which lacks most of its call. So a filtered copy takes the files
  // and peers out of them all, unless the command line asks for the report.
  bool hides_subjects = false;
};

void store_without_subjects(RecordSink& stored, Bytes records) {
  for_each_record(records, [&stored](const pfx_header& header, Bytes record) {
    header.type == PFX_RECORD_SPAN ? stored.on_records(without_subject(record))
                                   : stored.on_records(record);
  });
}

class Replay {
 public:
  Replay(const Config& config, store::Merger& merger, const store::Properties& held, SpanUse spans)
      : filter_(config.filter),
        merger_(merger),
        is_live_(config.store.replay_is_list),
        hides_subjects_(spans.hides_subjects),
        span_(span_of(config, merger)),
        choice_(config.target, config.selection),
        // A recording on a pipe may be live, and its lines should not wait for later ones.
        pipeline_(config, {},
                  [cpus = merger.size() ? usable_cpus() : 1] { return CpuShare{cpus}; }) {
    // A pipe may be live, and then its later spans could take any time to come.
    span_.wants_later_spans = spans.is_wanted && merger.size();
    if (!config.store.record.empty()) {
      const std::string& path = config.store.record;
      file_.emplace(store::create_recording(path), path, describe_copy(config, held),
                    config.output.max_bytes);
      if (!config.store.nodes.empty()) marker_.emplace(*file_);
    }
    if (config.store.nodes.empty()) add_node("");
    for (const std::string& name : config.store.nodes) add_node(name);
  }

  void run() {
    try {
      feed();
    } catch (const Error&) {
      finish();
      throw;
    }
    finish();
    merger_.report_faults();
    choice_.explain_if_empty();
    if (span_.since_ns != 0 && !span_.has_begun) {
      notify(fmt::format("nothing was recorded after {}",
                         store::date_text(merger_.start(), span_.since_ns)));
    }
  }

 private:
  RecordSink& input_of(uint32_t index) {
    while (nodes_.size() <= index) {
      const std::string& name = merger_.node_names()[nodes_.size()];
      if (marker_) marker_->introduce(static_cast<uint32_t>(nodes_.size()), name);
      add_node(name);
    }
    return *nodes_[index].window;
  }

  void add_node(const std::string& name) {
    const auto index = static_cast<uint32_t>(nodes_.size());
    const bool starts_late = span_.since_ns != 0;
    ReplayedNode& node = nodes_.emplace_back();
    Tracker& tracker = pipeline_.add_tracker();
    FanOut* events = &tracker;
    if (starts_late || choice_.narrows()) {
      events = &node.shown.emplace(choice_, tracker.threads(), starts_late);
      tracker.add(*events);
    }
    RecordSink* first = &pipeline_.connect(tracker, *events, name, merger_.node_origins()[index]);
    if (file_) {
      RecordSink* stored = &*file_;
      if (marker_) stored = &node.marked.emplace(*marker_, index);
      if (!filter_.passes_all()) stored = &node.filter.emplace(filter_, 0, *stored);
      const auto write = [this, stored](Bytes records) {
        hides_subjects_ ? store_without_subjects(*stored, records) : stored->on_records(records);
      };
      first = &node.copy.emplace(write, starts_late, *first);
    }
    if (file_ && choice_.narrows()) {
      Narrowing& copied = node.copied.emplace(choice_, tracker.threads(), false);
      tracker.add(copied);
      copied.add(node.copy->narrow(std::bind_front(&Narrowing::keeps, &copied)));
    }
    const auto begin = [&node] {
      if (node.copy) node.copy->begin();
      node.shown->begin();
    };
    node.window.emplace(span_, begin, *first);
  }

  void feed() {
    using Clock = std::chrono::steady_clock;
    const bool shows_progress =
        !is_live_ && isatty(STDERR_FILENO) != 0 && !pipeline_.output().is_terminal();
    // The reader of a pipe may print to the same terminal, and a short replay should not disturb
    // it.
    const bool is_piped = lseek(pipeline_.output().fd(), 0, SEEK_CUR) < 0;
    const Clock::time_point quiet_until = Clock::now() + std::chrono::seconds(is_piped ? 1 : 0);
    store::Progress progress(STDERR_FILENO, merger_.size());
    const store::Merger::SinkOfNode sink_of = std::bind_front(&Replay::input_of, this);
    while (!pipeline_.wants_no_more() && (!span_.is_over || span_.wants_later_spans) &&
           !(file_ && file_->stopped())) {
      if (!merger_.advance(sink_of)) break;
      if (shows_progress && Clock::now() >= quiet_until) progress.show(merger_.offset());
    }
    for (ReplayedNode& node : nodes_) {
      if (span_.is_over) node.window->pass_the_end();
    }
  }

  void finish() {
    if (file_) file_->finish();
    pipeline_.finish(merger_.gaps());
  }

  const Filter& filter_;
  store::Merger& merger_;
  const bool is_live_;
  const bool hides_subjects_;
  store::TimeSpan span_;
  ThreadChoice choice_;
  Pipeline pipeline_;
  std::optional<store::FileWriter> file_;
  std::optional<store::NodeMarker> marker_;
  std::deque<ReplayedNode> nodes_;
};

store::Merger open_recordings(const Config& config, InputGuard& guard, ReplaySignals& signals) {
  std::optional<LineFeed> list;
  if (config.store.replay_is_list) {
    guard.protect(config.store.replay.front(), "the list of --replay-from");
    guard.protect_listed(list.emplace(config.store.replay.front()));
  } else {
    for (const std::string& path : config.store.replay) guard.protect_recording(path);
  }
  signals.watch();  // one pipe may be silent while the others flow
  if (!list) return {config.store.replay, signals.interruption()};
  return {std::move(*list), std::chrono::nanoseconds(config.selection.patience_ns),
          [config](const std::string& path, const store::Properties& recording) {
            require_fit(config, recording, path);
          },
          signals.interruption()};
}

void replay_recordings(Config config, ReplaySignals& signals) {
  InputGuard guard(config);
  store::Merger merger = open_recordings(config, guard, signals);
  signals.stop_watching();
  guard.protect_piped(merger.start());
  const bool has_only_files = merger.size().has_value();
  if (has_only_files && signals.received() != 0) return;
  config.store.nodes = merger.node_names();
  if (!config.store.nodes.empty() && config.output.per_thread) {
    throw Error("-ff names its files by thread id, which merged nodes share; leave it out");
  }
  std::vector<store::Properties> recordings;
  config.store.replay.clear();
  merger.for_each_recording([&](const std::string& path, const store::Properties& properties) {
    config.store.replay.push_back(path);
    recordings.push_back(properties);
  });
  const bool copies_spans = !config.store.record.empty() && has_samples(recordings);
  const SpanUse spans{config.code.samples || copies_spans,
                      copies_spans && !config.code.samples && !config.filter.passes_all()};
  if (spans.hides_subjects) {
    config.warnings.emplace_back(
        "the samples in a filtered copy name no files or peers; add --report time to keep those");
  }
  store::Properties held = fit_to_recordings(config, recordings);
  for (size_t index = 0; index < config.store.nodes.size(); index++)
    store::store_origin(held, index, merger.node_origins()[index]);
  Replay replay(config, merger, held, spans);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (const std::string& warning : config.warnings) notify(warning);
  if (!has_only_files) signals.watch();
  replay.run();
}

}  // namespace

int run_replay(const Config& config) {
  ReplaySignals signals;
  try {
    replay_recordings(config, signals);
  } catch (const Error& error) {
    if (signals.received() == 0) throw;
    notify(error.what());
  }
  return signals.received();
}

}  // namespace pfx
