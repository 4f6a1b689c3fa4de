#include "pfx/blocked/runtime_locks.hpp"

namespace pfx {

RuntimeLocks::RuntimeLocks(Resolver* resolver, const ThreadTable& threads)
    : resolver_(resolver), threads_(threads) {
  if (resolver != nullptr) pids_ = threads.pids();
}

LockWaits RuntimeLocks::waits() {
  LockWaits waits;
  for (const uint32_t pid : std::exchange(pids_, {})) {
    const size_t earlier = waits.size();
    for (Runtime* const runtime : resolver_->runtimes_of(*threads_.find_process(pid))) {
      for (const LockWait& wait : runtime->lock_waits()) waits[{pid, wait.waiter}] = wait;
    }
    if (waits.size() != earlier) pids_.push_back(pid);
  }
  return waits;
}

bool RuntimeLocks::was_elsewhere(uint32_t tid, uint64_t stack_pointer) const {
  const Thread* const thread = threads_.find(tid);
  return thread != nullptr &&
         resolver_->last_stack_pointer(*thread).value_or(stack_pointer) != stack_pointer;
}

}  // namespace pfx
