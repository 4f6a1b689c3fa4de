#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <string>

#include <array>
#include <vector>
#include "pfx/reports/process_tree.hpp"

namespace pfx {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;

class Tree : public testing::Test, public TraceContext {
 protected:
  struct Task {
    Process process;
    Thread thread;
  };

  const Thread* find_thread(uint32_t /*tid*/) const override { return nullptr; }
  const Thread* find_thread_seen_by(const Thread& /*viewer*/, uint32_t /*tid*/) const override {
    return nullptr;
  }

  void fork(Task& task, const Task* parent, std::string command) {
    task.process = {
        .key = ProcessKey{++last_pid}, .pid = last_pid, .command_line = std::move(command)};
    task.thread = {.tid = last_pid, .pid = last_pid, .process = &task.process};
    tree.add(task.thread, parent ? &parent->thread : nullptr, 0);
  }
  void find(Task& task, uint32_t pid, uint32_t parent_pid, uint64_t time_ns) {
    task.process = {.key = ProcessKey{++last_pid}, .pid = pid};
    task.thread = {.tid = pid,
                   .pid = pid,
                   .process = &task.process,
                   .described_ns = time_ns,
                   .parent_pid = parent_pid};
    tree.add(task.thread, nullptr, time_ns);
  }
  void exit(const Task& task, uint64_t time_ns) {
    tree.end({.thread = &task.thread, .time_ns = time_ns, .last_of_process = true});
  }
  std::vector<std::string> lines() {
    tree.finish(*this, 1'000'000);
    return draw_tree(tree, 40);
  }

  ProcessTree tree;
  uint32_t last_pid = 0;
  Task root;
};

TEST_F(Tree, TenThousandDifferentProgramsFitOnAScreen) {
  fork(root, nullptr, "make");
  for (uint64_t index = 0; index < 10'000; ++index) {
    Task child;
    fork(child, &root, "test" + std::to_string(index));
    exit(child, index == 5000 ? 900'000 : index);
  }
  const std::vector<std::string> text = lines();
  EXPECT_EQ(text.size(), 43);
  EXPECT_THAT(text, Contains(EndsWith("test5000  <- slowest")));
  EXPECT_THAT(text.back(), EndsWith("9960 x (others)"));
}

TEST_F(Tree, AnEndlessRelayIsBoundedAndKeepsItsSlowProcess) {
  std::array<Task, 2> tasks;
  fork(tasks[0], nullptr, "relay");
  for (size_t index = 1; index <= 100'010; ++index) {
    Task& parent = tasks[(index - 1) % 2];
    fork(tasks[index % 2], &parent, index == 7 ? "slow" : "relay");
    exit(parent, index == 8 ? 900'000 : index);
  }
  const std::vector<std::string> text = lines();
  EXPECT_EQ(tree.dropped(), 50'000);
  EXPECT_THAT(text.at(1), HasSubstr("slow"));
  EXPECT_THAT(text.back(), EndsWith("more below"));
}

TEST_F(Tree, AParentIsNeitherAnEarlierNorALaterHolderOfItsPid) {
  std::array<Task, 3> tasks;
  find(tasks[0], 5, 1, 10);
  exit(tasks[0], 20);
  find(tasks[1], 6, 5, 30);
  find(tasks[2], 5, 1, 40);
  lines();
  EXPECT_EQ(tree.roots().size(), 3);
}

TEST_F(Tree, ProcessesThatClaimEachOtherAsParentsAreStillShown) {
  std::array<Task, 2> tasks;
  find(tasks[0], 5, 6, 10);
  find(tasks[1], 6, 5, 10);
  EXPECT_EQ(lines().size(), 3);
}

}  // namespace

}  // namespace pfx
