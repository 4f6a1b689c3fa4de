#include "pfx/capture/stop_signals.hpp"

#include <bpf/bpf.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <thread>

#include "pfx/capture/stop_signals.h"

namespace pfx {
namespace {

// Two signals that are no further apart than this count as one request to stop.
constexpr std::chrono::nanoseconds same_request = std::chrono::milliseconds(50);

void watch(int map, uint32_t which, pid_t pid) {
  const pfx_signalled process{.pid = static_cast<__u64>(pid)};
  bpf_map_update_elem(map, &which, &process, BPF_ANY);
}

std::chrono::nanoseconds sent_at(int map, uint32_t which, int signal) {
  pfx_signalled process{};
  bpf_map_lookup_elem(map, &which, &process);
  return std::chrono::nanoseconds(process.sent_ns[signal % PFX_STOP_SIGNALS_END]);
}

}  // namespace

StopSignals::StopSignals(int map, pid_t command) : map_(map) {
  watch(map, PFX_SIGNALLED_TRACER, getpid());
  watch(map, PFX_SIGNALLED_COMMAND, command);
}

bool StopSignals::command_also_got(int signal) const {
  const auto to_tracer = sent_at(map_, PFX_SIGNALLED_TRACER, signal);
  const auto command_got_it = [&] {
    const auto to_command = sent_at(map_, PFX_SIGNALLED_COMMAND, signal);
    return to_command.count() != 0 && to_command + same_request >= to_tracer;
  };
  if (command_got_it()) return true;
  std::this_thread::sleep_for(same_request);
  return command_got_it();
}

}  // namespace pfx
