#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace pfx {

struct Dependence {
  std::vector<uint64_t> helpers;  // those that could let the waiter go on
  bool needs_all = false;         // otherwise any one of them would do
};

// By waiter. Whatever has no entry, or no helpers, can go on by itself.
using WaitGraph = std::map<uint64_t, Dependence>;

// Waiters that all depend on each other, and would stay stuck whatever the rest did.
struct Deadlock {
  std::vector<uint64_t> members;
  std::vector<uint64_t> cycle;  // a shortest one from the lowest member, which is not repeated
};

// A waiter that is merely stuck behind a deadlock is no member of it.
std::vector<Deadlock> find_deadlocks(WaitGraph graph);

}  // namespace pfx
