#include "pfx/process/lost_exits.hpp"

#include <algorithm>

#include "pfx/base/task_stat.hpp"
#include "pfx/capture/clock.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {
namespace {

constexpr uint64_t shortest_period_ns = 1'000'000'000;
// A question takes under a microsecond, so this keeps them below 1% of a CPU.
constexpr uint64_t period_for_a_thread_ns = 100'000;

}  // namespace

LostExits::LostExits()
    : machine_{thread_exists, [clock = KernelClock()] { return clock.now_ns(); }} {}

void LostExits::follow(const pfx_header& header, Bytes record, std::vector<std::byte>& added) {
  const Ids ids{header.pid, header.tid};
  if (header.type == PFX_RECORD_THREAD) {
    is_missing_[ids] = false;
  } else if (header.type == PFX_RECORD_EXEC) {
    is_missing_.erase({header.pid, load<pfx_thread>(record).related_tid});
    is_missing_[ids] = false;
  } else if (header.type == PFX_RECORD_EXIT && header.flags & PFX_EXIT_LAST_THREAD) {
    forget_process(header.pid);
  } else if (header.type == PFX_RECORD_EXIT) {
    is_missing_.erase(ids);
  } else if (header.type == PFX_RECORD_TICK && header.time_ns >= next_check_ns_) {
    end_missing_threads(header.time_ns, added);
    call_the_roll();
  }
}

void LostExits::forget_process(uint32_t pid) {
  is_missing_.erase(is_missing_.lower_bound({pid, 0}), is_missing_.upper_bound({pid, UINT32_MAX}));
}

void LostExits::call_the_roll() {
  for (auto& [ids, is_missing] : is_missing_) is_missing = !machine_.has_thread(ids.second);
  next_check_ns_ =
      machine_.uptime_ns() +
      std::max<uint64_t>(shortest_period_ns, is_missing_.size() * period_for_a_thread_ns);
}

void LostExits::end_missing_threads(uint64_t time_ns, std::vector<std::byte>& added) {
  for (auto thread = is_missing_.begin(); thread != is_missing_.end();) {
    if (!thread->second) {
      ++thread;
      continue;
    }
    const auto [pid, tid] = thread->first;
    thread = is_missing_.erase(thread);
    const auto sibling = is_missing_.lower_bound({pid, 0});
    // A leader may have exited before its threads, and exists for as long as any of them does.
    const bool is_last =
        (sibling == is_missing_.end() || sibling->first.first != pid) && !machine_.has_thread(pid);
    const auto flags = static_cast<__u16>(PFX_EXIT_DETACHED | PFX_EXIT_ROWS_PENDING |
                                          (is_last ? PFX_EXIT_LAST_THREAD : 0));
    append_record(added, PFX_RECORD_EXIT,
                  pfx_exit{.header = {.flags = flags, .pid = pid, .tid = tid, .time_ns = time_ns}});
  }
}

}  // namespace pfx
