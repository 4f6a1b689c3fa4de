// Who can end a sleeping call. Each function says nothing where it would have to guess.
#pragma once

#include <cstdint>
#include <vector>

#include "pfx/blocked/open_files.hpp"
#include "pfx/blocked/tasks.hpp"
#include "pfx/syscalls/abi.hpp"

namespace pfx {

// A sleeping thread, and where to look things up.
struct Sleeper {
  uint32_t tid() const { return status.party.tid; }
  int int_argument(size_t index) const { return static_cast<int>(call.args.at(index)); }

  const TaskStatus& status;
  const SleepingCall& call;
  Abi abi;
  std::string_view wait_in;
  Tasks& tasks;
  OpenFiles& files;
};

struct Cause {
  pfx_relation relation = PFX_RELATION_NONE;
  std::vector<uint32_t> ids;  // of threads for a futex, and otherwise of processes
  // Only these can end the wait, signals aside: it has no timeout, and no newcomer can help.
  bool is_sole_cause = false;

  std::vector<Watched> watched;
  uint32_t unlisted_descriptors = 0;

  bool names_threads() const {
    return relation == PFX_RELATION_MUTEX_HOLDER || relation == PFX_RELATION_JOINED_THREAD;
  }
};

Cause cause_of(const Sleeper& sleeper);

// The parts of that.
Cause futex_cause(const Sleeper& sleeper);
Cause flock_cause(const Sleeper& sleeper);
Cause fcntl_cause(const Sleeper& sleeper);

// The first Waiter::most_listed of those that still exist.
std::vector<Party> parties_of(const std::vector<uint32_t>& ids, Tasks& tasks);

}  // namespace pfx
