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

void feed(store::FileReader& reader, Pipeline& pipeline, uint64_t timeout_ns) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = timeout_ns == 0
                                         ? Clock::time_point::max()
                                         : Clock::now() + std::chrono::nanoseconds(timeout_ns);
  const bool shows_progress = isatty(STDERR_FILENO) != 0 && !pipeline.output().is_terminal();
  // The reader of a pipe may print to the same terminal, and a short replay should not disturb it.
  const bool is_piped = lseek(pipeline.output().fd(), 0, SEEK_CUR) < 0;
  const Clock::time_point quiet_until = Clock::now() + std::chrono::seconds(is_piped ? 1 : 0);
  store::Progress progress(STDERR_FILENO, reader.size());
  while (!pipeline.wants_no_more() && Clock::now() < deadline) {
    const Bytes records = reader.next_records();
    if (records.empty()) return;
    if (shows_progress && Clock::now() >= quiet_until) progress.show(reader.offset());
    pipeline.tracker().on_records(records);
  }
}

}  // namespace

void run_replay(Config config) {
  const std::string& path = config.format.replay;
  store::FileReader reader(store::open_recording(path), path);
  fit_to_recording(config, reader.properties());
  Pipeline pipeline(config);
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
