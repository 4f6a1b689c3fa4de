#include "pfx/summary/caller_groupings.hpp"
#include <utility>

namespace pfx {
namespace {

// Of threads or processes that have ended, or of cgroups.
constexpr size_t most_groups = 100'000;

Caller caller_of(const Thread& thread) {
  return {thread.tid, thread.pid, thread.start_ns, thread.cgroup_id, thread.node};
}

// A process goes by its leader's name, or by another thread's while the leader is not traced.
bool names_group(const Group& group, uint32_t tid) {
  return group.key.tid || tid == group.key.pid || !group.key.comm;
}

template <typename Map>
Group* find_in(const Map& groups, const typename Map::key_type& key) {
  const auto found = groups.find(key);
  return found == groups.end() ? nullptr : found->second;
}

}  // namespace

Group& ContainerGrouping::group_of(uint64_t cgroup_id) {
  if (by_cgroup_.size() >= most_groups && !by_cgroup_.contains(cgroup_id))
    return others(SummaryBy::container);
  Group*& group = by_cgroup_[cgroup_id];
  if (group == nullptr) group = &add_group();
  group->cgroup_id = cgroup_id;
  return *group;
}

void ContainerGrouping::count(const Call& call) {
  Group& group = group_of(call.thread->cgroup_id);
  if (!group.key.is_others) group.key.node = call.thread->node;
  group.count(call);
}

GroupKey ContainerGrouping::current_key(const Group& group) const {
  if (group.key.is_others) return group.key;
  GroupKey key = group.key;
  name_container(key, context_, group.cgroup_id);
  return key;
}

std::optional<std::string> ContainerGrouping::join_name(const Group& group) const {
  return current_key(group).container.value_or("") + '\0' + node_suffix(group.key.node);
}

Group& TaskGrouping::group_of(const Caller& caller) {
  if (Group* known = find(caller)) return *known;
  Group& group = add(caller);
  group.key.pid = caller.pid;
  group.key.node = caller.node;
  group.cgroup_id = caller.cgroup_id;
  return group;
}

void TaskGrouping::note_name(const Thread& thread) {
  Group* group = find(caller_of(thread));
  if (group == nullptr) return;
  if (names_group(*group, thread.tid)) group->key.comm = thread.comm;
  note_command(group->key, thread);
}

void TaskGrouping::count(const Call& call) {
  const Thread& thread = *call.thread;
  Group& group = group_of(caller_of(thread));
  group.cgroup_id = thread.cgroup_id;
  if (names_group(group, thread.tid) && group.key.comm != thread.comm) group.key.comm = thread.comm;
  group.count(call);
}

Group* TaskGrouping::group_of_row(const pfx_summary_row& row) {
  const Caller caller{row.header.tid, row.header.pid, row.thread_start_ns, row.cgroup_id};
  Group& group = group_of(caller);
  if (names_group(group, caller.tid) && row.key.serial >= group.name_serial) {
    group.key.comm = until_nul(bytes_of(row.comm));
    group.cgroup_id = row.cgroup_id;
    if (group.key.tid || caller.tid == caller.pid) group.name_serial = row.key.serial;
  }
  // Its task is gone, and so may be the group that it had then.
  if (row.header.flags & PFX_ROW_ORPHANED && (group.key.tid || !context_.find_thread(caller.pid)))
    group.ended = true;
  return &group;
}

void TaskGrouping::on_settled(Group& group) {
  if (!group.ended || group.open_rows != 0) return;
  const bool has_room = group.is_retired || retired_ < most_groups;
  if (has_room && !(group.syscalls.empty() && group.packed.empty())) {
    retired_ += !std::exchange(group.is_retired, true);
    return group.pack();
  }
  for (const auto& [syscall, stats] : group.syscalls) others(by_).stats_of(syscall).merge(stats);
  unlist(group);
  groups_.erase(uint64_t{group.serial});
}

void TaskGrouping::forget_ended() {
  std::erase_if(groups_, [this](const auto& entry) {
    const Group& group = entry.second;
    if (!group.is_retired || group.open_rows != 0) return false;
    unlist(group);
    --retired_;
    return true;
  });
}

GroupKey TaskGrouping::current_key(const Group& group) const {
  if (group.key.is_others) return group.key;
  GroupKey key = updated_key(group, context_);
  if (key.tid || by_.has(SummaryBy::container)) name_container(key, context_, group.cgroup_id);
  return key;
}

Group* ThreadGrouping::find(const Caller& caller) {
  return find_in(by_thread_, owner_on(caller.node, caller.tid, caller.start_ns));
}

Group& ThreadGrouping::add(const Caller& caller) {
  Group& group = *(by_thread_[owner_on(caller.node, caller.tid, caller.start_ns)] = &add_group());
  group.key.tid = caller.tid;
  group.start_ns = caller.start_ns;
  return group;
}

void ThreadGrouping::unlist(const Group& group) {
  by_thread_.erase(owner_on(group.key.node, group.key.tid.value_or(0), group.start_ns));
}

void ThreadGrouping::on_owner_end(RowOwner thread) {
  Group* group = find_in(by_thread_, thread);
  if (group == nullptr) return;
  group->ended = true;
  on_settled(*group);
}

Group* ProcessGrouping::find(const Caller& caller) {
  return find_in(by_pid_, key_on(caller.node, caller.pid));
}

Group& ProcessGrouping::add(const Caller& caller) {
  Group& group = *(by_pid_[key_on(caller.node, caller.pid)] = &add_group());
  if (caller.tid == caller.pid) group.start_ns = caller.start_ns;
  return group;
}

void ProcessGrouping::unlist(const Group& group) {
  const uint64_t pid = key_on(group.key.node, group.key.pid.value_or(0));
  if (find_in(by_pid_, pid) == &group) by_pid_.erase(pid);
}

void ProcessGrouping::on_thread(const Thread& thread) {
  if (Group* known = find(caller_of(thread)); known && thread.tid == thread.pid) {
    const bool pid_reused = known->start_ns ? known->start_ns != thread.start_ns : known->ended;
    if (pid_reused) {
      by_pid_.erase(key_on(thread.node, thread.pid));
    } else {
      known->start_ns = thread.start_ns;
    }
  }
  group_of(caller_of(thread));
  note_name(thread);
}

void ProcessGrouping::on_thread_end(const ThreadEnd& end) {
  TaskGrouping::on_thread_end(end);
  if (!end.last_of_process) return;
  Group& group = group_of(caller_of(*end.thread));
  group.ended = true;
  on_settled(group);
}

}  // namespace pfx
