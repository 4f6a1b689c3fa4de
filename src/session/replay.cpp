#include "pfx/session/replay.hpp"

#include <fmt/core.h>

#include <chrono>
#include <csignal>

#include "pfx/session/pipeline.hpp"
#include "pfx/session/recorded_options.hpp"
#include "pfx/store/progress.hpp"
#include "pfx/store/reader.hpp"

namespace pfx {
namespace {

// Passes on the records of the first `timeout_ns` after the start record; 0 is no limit.
class TimeLimit final : public RecordSink {
 public:
  TimeLimit(uint64_t timeout_ns, RecordSink& next) : timeout_ns_(timeout_ns), next_(next) {}

  bool reached() const { return reached_; }

  void on_records(Bytes records) override {
    if (timeout_ns_ == 0) return next_.on_records(records);
    size_t timely_bytes = 0;
    for_each_record(records, [&](const pfx_header& header, Bytes record) {
      if (header.type == PFX_RECORD_START) deadline_ns_ = header.time_ns + timeout_ns_;
      reached_ |= header.time_ns > deadline_ns_;
      if (!reached_) timely_bytes += record.size();
    });
    if (!reached_) return next_.on_records(records);
    next_.on_records(records.first(timely_bytes));
    // Calls that are still blocked have waited until the deadline, not just the last record.
    std::vector<std::byte> tick;
    append_record(tick, PFX_RECORD_TICK, pfx_header{.time_ns = deadline_ns_});
    next_.on_records(tick);
  }

 private:
  uint64_t timeout_ns_;
  RecordSink& next_;
  uint64_t deadline_ns_ = UINT64_MAX;
  bool reached_ = false;
};

void feed(store::FileReader& reader, Pipeline& pipeline, uint64_t timeout_ns) {
  using Clock = std::chrono::steady_clock;
  TimeLimit limit(timeout_ns, pipeline.tracker());
  const bool shows_progress = isatty(STDERR_FILENO) != 0 && !pipeline.output().is_terminal();
  // The reader of a pipe may print to the same terminal, and a short replay should not disturb it.
  const bool is_piped = lseek(pipeline.output().fd(), 0, SEEK_CUR) < 0;
  const Clock::time_point quiet_until = Clock::now() + std::chrono::seconds(is_piped ? 1 : 0);
  store::Progress progress(STDERR_FILENO, reader.size());
  while (!pipeline.wants_no_more() && !limit.reached()) {
    const Bytes records = reader.next_records();
    if (records.empty()) return;
    if (shows_progress && Clock::now() >= quiet_until) progress.show(reader.offset());
    limit.on_records(records);
  }
}

}  // namespace

void run_replay(Config config) {
  const std::string& path = config.store.replay;
  store::FileReader reader(store::open_recording(path), path);
  fit_to_recording(config, reader.properties());
  // A recording on a pipe may be live, and its lines should not wait for later ones.
  Pipeline pipeline(config, {}, [is_file = reader.size().has_value()] { return is_file; });
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (const std::string& warning : config.warnings) notify(warning);
  try {
    feed(reader, pipeline, config.stop.timeout_ns);
  } catch (const Error&) {
    pipeline.finish();
    throw;
  }
  pipeline.finish();
  if (reader.cut()) {
    notify(
        fmt::format("'{}' was cut short, as by kill -9 or a full disk; replayed up to its last "
                    "whole block, which ends at byte {}",
                    printable(path), reader.offset()));
  }
}

}  // namespace pfx
