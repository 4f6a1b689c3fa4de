#include "pfx/blocked/deadlocks.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

namespace pfx {
namespace {

using testing::ElementsAre;

// By the definition: each member is stuck for want of other members, and through them needs all.
bool is_deadlock(const std::set<uint64_t>& members, WaitGraph graph) {
  const auto is_outside = [&](uint64_t node) { return !members.contains(node); };
  for (const uint64_t member : members) {
    Dependence& wait = graph[member];
    if (std::erase_if(wait.helpers, is_outside) != 0 && !wait.needs_all) return false;
  }
  for (const uint64_t member : members) {
    std::set<uint64_t> reached;
    for (std::vector pending{member}; !pending.empty();) {
      const uint64_t next = pending.back();
      pending.pop_back();
      for (const uint64_t helper : graph[next].helpers) {
        if (reached.insert(helper).second) pending.push_back(helper);
      }
    }
    if (reached != members) return false;
  }
  return true;
}

TEST(Deadlocks, AWaiterBehindACycleIsNoPartOfIt) {
  const auto found = find_deadlocks({{1, {{3}}}, {2, {{4}}}, {3, {{2}}}, {4, {{3}}}});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_THAT(found[0].cycle, ElementsAre(2, 4, 3));
}

TEST(Deadlocks, ACycleWithAWayOutIsNone) {
  EXPECT_TRUE(find_deadlocks({{1, {{2}}}, {2, {{1, 3}}}}).empty());
}

TEST(Deadlocks, AWaiterThatNeedsAllIsStuckIfOneIs) {
  const auto found = find_deadlocks({{1, {{2}}}, {2, {.helpers = {1, 3}, .needs_all = true}}});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_THAT(found[0].members, ElementsAre(1, 2));
}

TEST(Deadlocks, MembersAreThoseOfEverySetThatIsADeadlock) {
  constexpr uint64_t nodes = 6;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 300; round++) {
    WaitGraph graph;
    for (int edge = 0; edge < 9; edge++) {
      Dependence& wait = graph[random() % nodes];
      wait.helpers.push_back(random() % nodes);
      wait.needs_all = random() % 2 == 0;
    }
    std::set<uint64_t> expected;
    for (unsigned mask = 1; mask < 1U << nodes; mask++) {
      std::set<uint64_t> some;
      for (uint64_t node = 0; node < nodes; node++) {
        if ((mask >> node & 1) != 0) some.insert(node);
      }
      if (is_deadlock(some, graph)) expected.merge(some);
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
