#include "pfx/blocked/deadlocks.hpp"

#include <algorithm>
#include <optional>

namespace pfx {
namespace {

using Roots = std::map<uint64_t, uint64_t>;

// Gives each node a root that it can reach, taking the lowest node without one as the next root.
// A deadlock's lowest member thus becomes the root of all its members.
Roots assign_roots(const WaitGraph& graph) {
  WaitGraph dependants;
  for (const auto& [waiter, helpers] : graph) {
    for (const uint64_t helper : helpers) dependants[helper].push_back(waiter);
  }
  Roots roots;
  for (const auto& [root, helpers] : graph) {
    if (!roots.emplace(root, root).second) continue;
    for (std::vector pending{root}; !pending.empty();) {
      const uint64_t node = pending.back();
      pending.pop_back();
      for (const uint64_t waiter : dependants[node]) {
        if (roots.emplace(waiter, root).second) pending.push_back(waiter);
      }
    }
  }
  return roots;
}

// All that the root depends on, if each of those depends on the root in turn.
std::optional<Deadlock> deadlock_at(uint64_t root, const WaitGraph& graph, const Roots& roots) {
  Deadlock deadlock{.members = {root}};
  std::map<uint64_t, uint64_t> reached_from;
  for (size_t i = 0; i < deadlock.members.size(); i++) {
    const uint64_t member = deadlock.members[i];
    for (const uint64_t helper : graph.at(member)) {
      const auto found = roots.find(helper);
      if (found == roots.end() || found->second != root) return std::nullopt;
      if (reached_from.emplace(helper, member).second && helper != root) {
        deadlock.members.push_back(helper);
      }
    }
  }
  if (!reached_from.contains(root)) return std::nullopt;
  do {
    deadlock.cycle.push_back(reached_from[deadlock.cycle.empty() ? root : deadlock.cycle.back()]);
  } while (deadlock.cycle.back() != root);
  std::ranges::reverse(deadlock.cycle);
  return deadlock;
}

}  // namespace

std::vector<Deadlock> find_deadlocks(const WaitGraph& graph) {
  const Roots roots = assign_roots(graph);
  std::vector<Deadlock> deadlocks;
  for (const auto& [node, root] : roots) {
    if (node != root) continue;
    if (auto deadlock = deadlock_at(root, graph, roots)) deadlocks.push_back(std::move(*deadlock));
  }
  return deadlocks;
}

}  // namespace pfx
