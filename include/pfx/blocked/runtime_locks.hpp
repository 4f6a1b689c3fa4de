#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "pfx/process/thread_table.hpp"
#include "pfx/symbols/resolver.hpp"

namespace pfx {

// A pid, and the id that one of the process's threads has in its own pid namespace.
using InnerThread = std::pair<uint32_t, uint32_t>;
using LockWaits = std::map<InnerThread, LockWait>;  // by waiter

// Asks the language runtimes of the traced processes who waits for their locks, of which the kernel
// knows nothing. Runs on the decoding thread.
class RuntimeLocks {
 public:
  // Without a resolver there are no runtimes.
  RuntimeLocks(Resolver* resolver, const ThreadTable& threads);

  // How things stand now. A process that once had no such wait is not asked again.
  LockWaits waits();
  // Whether the stack that the trace has of the thread, if any, begins at another address.
  bool was_elsewhere(uint32_t tid, uint64_t stack_pointer) const;

 private:
  Resolver* resolver_;
  const ThreadTable& threads_;
  std::vector<uint32_t> pids_;
};

}  // namespace pfx
