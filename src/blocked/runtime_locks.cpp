#include "pfx/blocked/runtime_locks.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace pfx {
namespace {

constexpr int looks_at_runtime_deadlock = 4;
constexpr std::chrono::milliseconds pause_between_looks{50};

}  // namespace

RuntimeLocks::RuntimeLocks(Resolver& resolver, const ThreadTable& threads)
    : resolver_(resolver), threads_(threads), pids_(threads.pids()), first_waits_(look()) {}

LockWaits RuntimeLocks::look() {
  LockWaits waits;
  for (const uint32_t pid : std::exchange(pids_, {})) {
    const size_t earlier = waits.size();
    for (Runtime* const runtime : resolver_.runtimes_of(*threads_.find_process(pid))) {
      for (const LockWait& wait : runtime->lock_waits()) waits[{pid, wait.waiter}] = wait;
    }
    if (waits.size() != earlier) pids_.push_back(pid);
  }
  return waits;
}

void RuntimeLocks::recheck(SurveyAnswer& answer) {
  const LockWaits second_waits = look();
  bool has_deadlock = drop_changed_deadlocks(answer, second_waits);
  for (int looks = 2; has_deadlock && looks < looks_at_runtime_deadlock; looks++) {
    std::this_thread::sleep_for(pause_between_looks);
    has_deadlock = drop_changed_deadlocks(answer, look());
  }
  for (auto& [tid, waiter] : answer.waiters) {
    if (waiter.lock.empty()) continue;
    const auto& [thread, stack_pointer] = answer.lock_waiters.at(tid);
    if (!second_waits.contains(thread)) {
      waiter = {.thread = waiter.thread, .state = waiter.state};
    } else if (stack_pointer && was_traced_elsewhere(tid, *stack_pointer)) {
      // A runtime parks a thread on the same futex whatever it waits for. Given that address, the
      // report would show this holder with the stack of an earlier wait.
      waiter.first_argument = 0;
    }
  }
}

// Drops each deadlock in which a thread no longer waits for the holder that a runtime first named.
// Returns whether any deadlock is left that goes through a runtime's lock.
bool RuntimeLocks::drop_changed_deadlocks(SurveyAnswer& answer, const LockWaits& now) const {
  const auto waits_in_runtime = [&](uint32_t tid) { return !answer.waiters.at(tid).lock.empty(); };
  const auto has_changed = [&](uint32_t tid) {
    if (!waits_in_runtime(tid)) return false;
    const InnerThread& thread = answer.lock_waiters.at(tid).thread;
    return !now.contains(thread) || now.at(thread).owner != first_waits_.at(thread).owner;
  };
  for (std::set<uint32_t>& members : answer.deadlocks) {
    if (std::ranges::none_of(members, has_changed)) continue;
    for (const uint32_t tid : std::exchange(members, {})) {
      answer.waiters.at(tid).deadlocked = false;
      answer.waiters.at(tid).next_in_cycle = 0;
    }
  }
  return std::ranges::any_of(answer.deadlocks, [&](const std::set<uint32_t>& members) {
    return std::ranges::any_of(members, waits_in_runtime);
  });
}

bool RuntimeLocks::was_traced_elsewhere(uint32_t tid, uint64_t stack_pointer) const {
  const Thread* const thread = threads_.find(tid);
  return thread != nullptr &&
         resolver_.last_stack_pointer(*thread).value_or(stack_pointer) != stack_pointer;
}

}  // namespace pfx
