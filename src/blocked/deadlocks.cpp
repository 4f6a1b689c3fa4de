#include "pfx/blocked/deadlocks.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace pfx {
namespace {

using Dependants = std::map<uint64_t, std::vector<uint64_t>>;

Dependants dependants_in(const WaitGraph& graph) {
  Dependants dependants;
  for (const auto& [waiter, wait] : graph) {
    for (const uint64_t helper : wait.helpers) dependants[helper].push_back(waiter);
  }
  return dependants;
}

// The order in which a depth-first search is done with the waiters.
std::vector<uint64_t> finishing_order(const WaitGraph& graph) {
  std::vector<uint64_t> order;
  std::set<uint64_t> seen;
  std::vector<std::pair<uint64_t, size_t>> path;  // with the number of helpers that were tried
  const auto enter = [&](uint64_t node) {
    if (graph.contains(node) && seen.insert(node).second) path.emplace_back(node, 0);
  };
  for (const auto& [start, wait] : graph) {
    for (enter(start); !path.empty();) {
      auto& [node, tried] = path.back();
      if (const std::vector<uint64_t>& helpers = graph.at(node).helpers; tried < helpers.size()) {
        enter(helpers[tried++]);
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

// Gives the same number to waiters that can reach each other, by Kosaraju's method.
std::map<uint64_t, uint64_t> components_of(const WaitGraph& graph, Dependants& dependants) {
  std::map<uint64_t, uint64_t> components;
  std::vector<uint64_t> order = finishing_order(graph);
  std::ranges::reverse(order);
  for (const uint64_t root : order) {
    for (std::vector pending{root}; !pending.empty();) {
      const uint64_t node = pending.back();
      pending.pop_back();
      if (!components.emplace(node, root).second) continue;
      pending.insert(pending.end(), dependants[node].begin(), dependants[node].end());
    }
  }
  return components;
}

// Supposes that every helper outside a waiter's own component does its part, and removes all who
// could then go on. Returns whether it removed any, which may have split a component.
bool remove_those_with_a_way_out(WaitGraph& graph) {
  Dependants dependants = dependants_in(graph);
  const std::map<uint64_t, uint64_t> components = components_of(graph, dependants);
  std::map<uint64_t, size_t> still_needed;
  std::vector<uint64_t> freed;
  for (auto& [waiter, wait] : graph) {
    const uint64_t own = components.at(waiter);
    const size_t outside = std::erase_if(wait.helpers, [&](uint64_t helper) {
      return !components.contains(helper) || components.at(helper) != own;
    });
    if (wait.helpers.empty() || (outside != 0 && !wait.needs_all)) {
      freed.push_back(waiter);
    } else {
      still_needed[waiter] = wait.needs_all ? wait.helpers.size() : 1;
    }
  }
  for (size_t i = 0; i < freed.size(); i++) {
    graph.erase(freed[i]);
    for (const uint64_t waiter : dependants[freed[i]]) {
      size_t& needed = still_needed[waiter];
      if (needed != 0 && components.at(waiter) == components.at(freed[i]) && --needed == 0) {
        freed.push_back(waiter);
      }
    }
  }
  return !freed.empty();
}

// All that `first` depends on, in a graph where each of those depends on it in turn.
Deadlock deadlock_from(uint64_t first, const WaitGraph& graph) {
  Deadlock deadlock{.members = {first}};
  std::map<uint64_t, uint64_t> reached_from;
  for (size_t i = 0; i < deadlock.members.size(); i++) {
    const uint64_t member = deadlock.members[i];
    for (const uint64_t helper : graph.at(member).helpers) {
      if (reached_from.emplace(helper, member).second && helper != first) {
        deadlock.members.push_back(helper);
      }
    }
  }
  do {
    deadlock.cycle.push_back(reached_from[deadlock.cycle.empty() ? first : deadlock.cycle.back()]);
  } while (deadlock.cycle.back() != first);
  std::ranges::reverse(deadlock.cycle);
  return deadlock;
}

}  // namespace

std::vector<Deadlock> find_deadlocks(WaitGraph graph) {
  while (remove_those_with_a_way_out(graph)) continue;
  std::vector<Deadlock> deadlocks;
  while (!graph.empty()) {
    deadlocks.push_back(deadlock_from(graph.begin()->first, graph));
    for (const uint64_t member : deadlocks.back().members) graph.erase(member);
  }
  return deadlocks;
}

}  // namespace pfx
