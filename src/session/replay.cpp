#include "pfx/session/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "pfx/session/pipeline.hpp"
#include "pfx/session/recorded_options.hpp"
#include "pfx/session/thread_selector.hpp"
#include "pfx/store/late_start.hpp"
#include "pfx/store/merger.hpp"
#include "pfx/store/progress.hpp"
#include "pfx/store/writer.hpp"

namespace pfx {
namespace {

// The part of the recordings that --since, --until and --timeout leave, on the records' clock.
struct Window {
  Window(const Config& config, const store::Merger& merger) {
    const pfx_start& start = merger.start();
    const auto time_of = [&](const store::Moment& moment) {
      return moment.on_clock_of(start, merger.first_calls_ns());
    };
    if (config.store.since) since_ns = time_of(*config.store.since);
    if (config.store.until) until_ns = time_of(*config.store.until);
    if (start.header.length == 0) return;  // there are no records
    if (until_ns < start.header.time_ns) {
      throw Error(fmt::format("--until is before the recording began, at {}; give a later time",
                              store::date_text(start, start.header.time_ns)));
    }
    if (until_ns < since_ns) throw Error("--until is before --since; swap them");
    if (config.stop.timeout_ns != 0) {
      until_ns = std::min<uint64_t>(until_ns, start.header.time_ns + config.stop.timeout_ns);
    }
  }

  uint64_t since_ns = 0;
  uint64_t until_ns = UINT64_MAX;
};

// Passes on the records up to a deadline.
class TimeLimit final : public RecordSink {
 public:
  TimeLimit(uint64_t deadline_ns, bool& reached, RecordSink& next)
      : deadline_ns_(deadline_ns), reached_(reached), next_(next) {}

  void on_records(Bytes records) override {
    if (reached_) return;
    size_t timely_bytes = 0;
    for_each_record(records, [&](const pfx_header& header, Bytes record) {
      reached_ |= header.time_ns > deadline_ns_;
      if (!reached_) timely_bytes += record.size();
    });
    started_ |= timely_bytes != 0;
    next_.on_records(records.first(timely_bytes));
  }

  // Calls that are still blocked have waited until the deadline, not just the last record.
  void pass_deadline() {
    std::vector<std::byte> tick;
    append_record(tick, PFX_RECORD_TICK, pfx_header{.time_ns = deadline_ns_});
    if (started_) next_.on_records(tick);
  }

 private:
  uint64_t deadline_ns_;
  bool& reached_;
  RecordSink& next_;
  bool started_ = false;
};

// Passes one node's records on, and stores them too. `nodes` is null unless they are merged.
class Copier final : public RecordSink {
 public:
  Copier(RecordSink& file, store::NodeMarker* nodes, uint32_t node, RecordSink& next)
      : file_(file), nodes_(nodes), node_(node), next_(next) {}

  void on_records(Bytes records) override {
    if (nodes_) {
      nodes_->write(node_, records);
    } else {
      file_.on_records(records);
    }
    next_.on_records(records);
  }

 private:
  RecordSink& file_;
  store::NodeMarker* nodes_;
  uint32_t node_;
  RecordSink& next_;
};

// Leads each node's records through the stages that the options ask for, and into the pipeline:
// the end of the window, the choice of threads, the start of the window, and --record.
class Replay {
 public:
  Replay(const Config& config, store::Merger& merger, const store::Properties& held)
      : merger_(merger),
        is_live_(config.store.replay_is_list),
        window_(config, merger),
        choice_(config),
        // A recording on a pipe may be live, and its lines should not wait for later ones.
        pipeline_(config, {}, [is_file = merger.size().has_value()] { return is_file; }) {
    if (!config.store.record.empty()) {
      const std::string& path = config.store.record;
      file_ =
          std::make_unique<store::FileWriter>(store::create_recording(path), path,
                                              describe_copy(config, held), config.output.max_bytes);
      if (!config.store.nodes.empty()) marker_ = std::make_unique<store::NodeMarker>(*file_);
    }
    if (config.store.nodes.empty()) add_input(pipeline_.tracker());
    for (const std::string& name : config.store.nodes) add_input(pipeline_.add_node(name));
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
    if (!late_starts_.empty() && std::ranges::none_of(late_starts_, &store::LateStart::reached)) {
      notify(fmt::format("nothing was recorded after {}",
                         store::date_text(merger_.start(), window_.since_ns)));
    }
  }

 private:
  RecordSink& input_of(uint32_t node) {
    while (inputs_.size() <= node) {
      const std::string& name = merger_.node_names()[inputs_.size()];
      if (marker_) marker_->introduce(static_cast<uint32_t>(inputs_.size()), name);
      add_input(pipeline_.add_node(name));
    }
    return *inputs_[node];
  }

  void add_input(RecordSink& last) {
    const auto node = static_cast<uint32_t>(inputs_.size());
    RecordSink* first = &last;
    if (file_) first = &copiers_.emplace_back(*file_, marker_.get(), node, *first);
    if (window_.since_ns > merger_.start().header.time_ns) {
      first = &late_starts_.emplace_back(window_.since_ns, *first);
    }
    if (choice_.narrows()) first = &selectors_.emplace_back(choice_, *first);
    if (window_.until_ns != UINT64_MAX) {
      first = &limits_.emplace_back(window_.until_ns, past_window_, *first);
    }
    inputs_.push_back(first);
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
    while (!pipeline_.wants_no_more() && !past_window_ && !(file_ && file_->stopped())) {
      if (!merger_.advance(sink_of)) return;
      if (shows_progress && Clock::now() >= quiet_until) progress.show(merger_.offset());
    }
    for (TimeLimit& limit : limits_) {
      if (past_window_) limit.pass_deadline();
    }
  }

  void finish() {
    if (file_) file_->finish();
    pipeline_.finish();
  }

  store::Merger& merger_;
  const bool is_live_;
  const Window window_;
  ThreadChoice choice_;
  Pipeline pipeline_;
  std::unique_ptr<store::FileWriter> file_;
  std::unique_ptr<store::NodeMarker> marker_;
  std::deque<Copier> copiers_;
  std::deque<store::LateStart> late_starts_;
  std::deque<ThreadSelector> selectors_;
  std::deque<TimeLimit> limits_;
  std::vector<RecordSink*> inputs_;  // by node
  bool past_window_ = false;
};

store::Merger open_recordings(const Config& config) {
  if (!config.store.replay_is_list) return store::Merger(config.store.replay);
  return {LineFeed(config.store.replay.front()),
          std::chrono::nanoseconds(config.selection.patience_ns),
          [config](const std::string& path, const store::Properties& recording) {
            require_fit(config, recording, path);
          }};
}

}  // namespace

void run_replay(Config config) {
  store::Merger merger = open_recordings(config);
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
  const store::Properties held = fit_to_recordings(config, recordings);
  Replay replay(config, merger, held);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (const std::string& warning : config.warnings) notify(warning);
  replay.run();
}

}  // namespace pfx
