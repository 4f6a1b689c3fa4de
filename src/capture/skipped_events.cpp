#include "pfx/capture/skipped_events.hpp"

#include <bpf/bpf.h>

#include <algorithm>
#include <atomic>

namespace pfx {
namespace {

int64_t skipped_runs(int program) {
  bpf_prog_info info{};
  __u32 size = sizeof info;
  bpf_obj_get_info_by_fd(program, &info, &size);
  return static_cast<int64_t>(info.recursion_misses);
}

}  // namespace

SkippedEvents::SkippedEvents(const std::map<pfx_hook, int>& first_programs, pfx_status& status)
    : first_programs_(first_programs), status_(status) {
  for (const auto& [hook, program] : first_programs_) at_attach_[hook] = read(hook).most;
}

SkippedEvents::Range SkippedEvents::read(pfx_hook hook) const {
  constexpr int most_tries = 8;
  const auto covered = [&] {
    return static_cast<int64_t>(std::atomic_ref(status_.covered_events[hook]).load());
  };
  Range narrowest{0, INT64_MAX};
  for (int tries = 0; tries < most_tries && narrowest.least != narrowest.most; tries++) {
    const int64_t covered_before = covered();
    const int64_t skipped = skipped_runs(first_programs_.at(hook));
    const Range range{skipped - covered(), skipped - covered_before};
    if (range.most - range.least < narrowest.most - narrowest.least) narrowest = range;
  }
  return narrowest;
}

uint64_t SkippedEvents::since_attach(pfx_hook hook) const {
  return std::max<int64_t>(read(hook).least - at_attach_.at(hook), 0);
}

uint64_t SkippedEvents::total() const {
  uint64_t events = std::atomic_ref(status_.skipped_faults).load();
  for (const auto& [hook, program] : first_programs_) events += since_attach(hook);
  return events;
}

bool SkippedEvents::has_fork_exec_or_exit() const {
  return since_attach(PFX_HOOK_FORK) + since_attach(PFX_HOOK_EXEC) + since_attach(PFX_HOOK_EXIT) !=
         0;
}

}  // namespace pfx
