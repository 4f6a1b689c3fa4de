// The groupings that depend only on who made a call, and so can use the kernel's rows.
#pragma once

#include "pfx/summary/grouping.hpp"

namespace pfx {

// What a call and a kernel's row both tell of the thread that they come from.
struct Caller {
  uint32_t tid;
  uint32_t pid;
  uint64_t start_ns;
  uint64_t cgroup_id;
  const FleetNode* node = nullptr;
};

// Everything in one group, as in strace's table.
class SingleGrouping final : public Grouping {
 public:
  using Grouping::Grouping;
  void count(const Call& call) override { all_.count(call); }
  Group* group_of_row(const pfx_summary_row& /*row*/) override { return &all_; }

 private:
  Group& all_ = add_group();
};

// A group for each cgroup. Those of one container are joined only when they are shown, because the
// container's name may be learnt after its first calls.
class ContainerGrouping final : public Grouping {
 public:
  using Grouping::Grouping;
  void count(const Call& call) override;
  Group* group_of_row(const pfx_summary_row& row) override { return &group_of(row.cgroup_id); }
  GroupKey current_key(const Group& group) const override;
  std::optional<std::string> join_name(const Group& group) const override;

 private:
  Group& group_of(uint64_t cgroup_id);

  std::unordered_map<uint64_t, Group*> by_cgroup_;
};

// What the groupings by thread and by process share. A group goes by the latest name of its task.
// Once the task has ended and its rows are in, the group is retired: it is packed, or past a limit
// added to the others and removed.
class TaskGrouping : public Grouping {
 public:
  TaskGrouping(SummaryKeys by, const TraceContext& context) : Grouping(context), by_(by) {}

  void count(const Call& call) final;
  Group* group_of_row(const pfx_summary_row& row) final;
  void on_exec(const Thread& thread) final { note_name(thread); }
  void on_thread_end(const ThreadEnd& end) override { note_name(*end.thread); }
  void on_settled(Group& group) final;
  void forget_ended() final;
  GroupKey current_key(const Group& group) const final;

 protected:
  virtual Group* find(const Caller& caller) = 0;
  virtual Group& add(const Caller& caller) = 0;
  // The group is about to be removed, so find() must no longer return it.
  virtual void unlist(const Group& group) = 0;
  Group& group_of(const Caller& caller);
  void note_name(const Thread& thread);

 private:
  SummaryKeys by_;
  size_t retired_ = 0;
};

class ThreadGrouping final : public TaskGrouping {
 public:
  using TaskGrouping::TaskGrouping;

  void on_owner_end(RowOwner thread) override;

 private:
  Group* find(const Caller& caller) override;
  Group& add(const Caller& caller) override;
  void unlist(const Group& group) override;

  std::map<RowOwner, Group*> by_thread_;
};

// A pid that is used again starts a new group.
class ProcessGrouping final : public TaskGrouping {
 public:
  using TaskGrouping::TaskGrouping;

  void on_thread(const Thread& thread) override;
  void on_thread_end(const ThreadEnd& end) override;

 private:
  Group* find(const Caller& caller) override;
  Group& add(const Caller& caller) override;
  void unlist(const Group& group) override;

  std::unordered_map<uint64_t, Group*> by_pid_;  // by key_on()
};

}  // namespace pfx
