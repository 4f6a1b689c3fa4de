#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "pfx/blocked/waiter.hpp"
#include "pfx/process/thread_table.hpp"
#include "pfx/symbols/resolver.hpp"

namespace pfx {

// A pid, and the id that one of the process's threads has in its own pid namespace.
using InnerThread = std::pair<uint32_t, uint32_t>;
using LockWaits = std::map<InnerThread, LockWait>;  // by waiter

// What a survey has found, by the ids of threads.
struct SurveyAnswer {
  // A thread whose holder was named by a language runtime.
  struct LockWaiter {
    InnerThread thread;
    std::optional<uint64_t> stack_pointer;  // empty if it was awake
  };

  std::map<uint32_t, Waiter> waiters;
  std::map<uint32_t, LockWaiter> lock_waiters;
  std::vector<std::set<uint32_t>> deadlocks;
};

// Asks the language runtimes of the traced processes who waits for their locks, of which the kernel
// knows nothing. Runs on the decoding thread, before and after a survey.
class RuntimeLocks {
 public:
  // Takes the first look.
  RuntimeLocks(Resolver& resolver, const ThreadTable& threads);

  const LockWaits& first_waits() const { return first_waits_; }
  // Looks again, and takes out of the answer what has not lasted.
  //
  // A thread may wake on a timer to try a runtime's lock, so that it has run proves nothing. A busy
  // program changes while it is read, and so can show a cycle that never was, but not the same one
  // at each of several looks.
  void recheck(SurveyAnswer& answer);

 private:
  LockWaits look();
  bool drop_changed_deadlocks(SurveyAnswer& answer, const LockWaits& now) const;
  bool was_traced_elsewhere(uint32_t tid, uint64_t stack_pointer) const;

  Resolver& resolver_;
  const ThreadTable& threads_;
  std::vector<uint32_t> pids_;  // those that have had such waits at every look
  LockWaits first_waits_;
};

}  // namespace pfx
