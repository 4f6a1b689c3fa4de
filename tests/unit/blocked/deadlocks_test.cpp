#include "pfx/blocked/deadlocks.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

namespace pfx {
namespace {

using testing::ElementsAre;

std::set<uint64_t> reachable_from(uint64_t node, WaitGraph graph) {
  std::set<uint64_t> reached;
  for (std::vector pending{node}; !pending.empty();) {
    const uint64_t next = pending.back();
    pending.pop_back();
    for (const uint64_t helper : graph[next]) {
      if (reached.insert(helper).second) pending.push_back(helper);
    }
  }
  return reached;
}

TEST(Deadlocks, AWaiterBehindACycleIsNoPartOfIt) {
  const auto found = find_deadlocks({{1, {3}}, {2, {4}}, {3, {2}}, {4, {3}}});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_THAT(found[0].cycle, ElementsAre(2, 4, 3));
}

TEST(Deadlocks, ACycleWithAWayOutIsNone) {
  EXPECT_TRUE(find_deadlocks({{1, {2}}, {2, {1, 3}}}).empty());
}

TEST(Deadlocks, MembersAreThoseThatAllTheirHelpersDependOn) {
  constexpr uint64_t nodes = 7;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 500; round++) {
    WaitGraph graph;
    for (int edge = 0; edge < 9; edge++) graph[random() % nodes].push_back(random() % nodes);
    std::set<uint64_t> expected;
    for (const auto& [node, helpers] : graph) {
      bool is_member = true;
      for (const uint64_t other : reachable_from(node, graph)) {
        is_member &= reachable_from(other, graph).contains(node);
      }
      if (is_member) expected.insert(node);
    }
    std::set<uint64_t> members;
    for (const Deadlock& deadlock : find_deadlocks(graph)) {
      members.insert(deadlock.members.begin(), deadlock.members.end());
    }
    ASSERT_EQ(members, expected);
  }
}

}  // namespace
}  // namespace pfx
