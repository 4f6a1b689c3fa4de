#include "pfx/capture/stop_signals.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace pfx {
namespace {

// Two signals that are no further apart than this count as one request to stop.
constexpr std::chrono::nanoseconds same_request = std::chrono::milliseconds(50);

std::chrono::nanoseconds sent_at(pfx_signalled& process, int signal) {
  return std::chrono::nanoseconds(
      std::atomic_ref(process.sent_ns[signal % PFX_STOP_SIGNALS_END]).load());
}

}  // namespace

StopSignals::StopSignals(std::span<pfx_signalled> table, pid_t command) : table_(table) {
  table[PFX_SIGNALLED_TRACER].pid = getpid();
  table[PFX_SIGNALLED_COMMAND].pid = command;
}

bool StopSignals::command_also_got(int signal) const {
  const auto to_tracer = sent_at(table_[PFX_SIGNALLED_TRACER], signal);
  const auto command_got_it = [&] {
    const auto to_command = sent_at(table_[PFX_SIGNALLED_COMMAND], signal);
    return to_command.count() != 0 && to_command + same_request >= to_tracer;
  };
  if (command_got_it()) return true;
  std::this_thread::sleep_for(same_request);
  return command_got_it();
}

}  // namespace pfx
