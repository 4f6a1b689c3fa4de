// Who can end a sleeping call. Each function says nothing where it would have to guess.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "pfx/blocked/open_files.hpp"
#include "pfx/blocked/tasks.hpp"
#include "pfx/syscalls/abi.hpp"

namespace pfx {

// A sleeping thread, and where to look things up.
struct Sleeper {
  uint32_t tid() const { return thread.tid; }
  int int_argument(size_t index) const { return static_cast<int>(call.args.at(index)); }

  const TaskStatus& status;
  const pfx_census_thread& thread;
  const SleepingCall& call;
  Abi abi;
  Tasks& tasks;
  OpenFiles& files;
};

// Something that keeps a thread waiting, and that any one of these threads and processes can
// remove.
struct Obstacle {
  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparisons that this generates.
  auto operator<=>(const Obstacle&) const = default;

  std::set<uint32_t> tids;
  std::set<uint32_t> pids;
  std::set<uint64_t> files;  // so can whoever else has one of these open file descriptions
};

struct Cause {
  pfx_relation relation = PFX_RELATION_NONE;
  std::set<uint32_t> ids;  // of threads for a futex, and otherwise of processes
  bool is_unaccepted = false;
  // The wait lasts until all are removed, signals aside. Empty if it has a timeout, or a newcomer
  // could end it.
  std::vector<Obstacle> obstacles;
  // The open file descriptions that the call itself holds a reference to.
  std::vector<uint64_t> held_files;

  std::vector<Watched> watched;
  uint32_t unlisted_descriptors = 0;
};

Cause cause_of(const Sleeper& sleeper);

// The parts of that.
Cause futex_cause(const Sleeper& sleeper);
Cause flock_cause(const Sleeper& sleeper);
Cause fcntl_cause(const Sleeper& sleeper);
Cause waitpid_cause(const Sleeper& sleeper, int pid);
Cause waitid_cause(const Sleeper& sleeper, int id_type, uint32_t id);

// The first Waiter::most_listed of those that still exist.
std::vector<Party> parties_of(const std::set<uint32_t>& ids, Tasks& tasks);

}  // namespace pfx
