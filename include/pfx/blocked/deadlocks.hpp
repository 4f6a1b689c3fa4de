#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace pfx {

// For each waiter, all that could let it go on; any one of them would do. Whatever has no entry, or
// an empty one, can go on by itself.
using WaitGraph = std::map<uint64_t, std::vector<uint64_t>>;

// Waiters that all depend on each other, and on nothing else.
struct Deadlock {
  std::vector<uint64_t> members;
  std::vector<uint64_t> cycle;  // a shortest one from the lowest member, which is not repeated
};

// Takes time in proportion to the graph's size. A waiter that is merely stuck behind a deadlock is
// no member of it.
std::vector<Deadlock> find_deadlocks(const WaitGraph& graph);

}  // namespace pfx
