#include "pfx/summary/caller_groupings.hpp"

namespace pfx {
namespace {

Caller caller_of(const Thread& thread) {
  return {thread.tid, thread.pid, thread.start_ns, thread.cgroup_id};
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
  Group*& group = by_cgroup_[cgroup_id];
  if (group == nullptr) group = &add_group();
  group->cgroup_id = cgroup_id;
  return *group;
}

GroupKey ContainerGrouping::current_key(const Group& group) const {
  return {.container = container_name(context_, group.cgroup_id)};
}

std::optional<std::string> ContainerGrouping::join_name(const Group& group) const {
  return container_name(context_, group.cgroup_id).value_or("");
}

Group& TaskGrouping::group_of(const Caller& caller) {
  if (Group* known = find(caller)) return *known;
  Group& group = add(caller);
  group.key.pid = caller.pid;
  group.cgroup_id = caller.cgroup_id;
  return group;
}

void TaskGrouping::note_name(const Thread& thread) {
  Group* group = find(caller_of(thread));
  if (group && names_group(*group, thread.tid)) group->key.comm = thread.comm;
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
  return &group;
}

GroupKey TaskGrouping::current_key(const Group& group) const {
  GroupKey key = group.key;
  // A thread may have been renamed since its last call.
  const Thread* thread = context_.find_thread(key.tid.value_or(key.pid.value_or(0)));
  if (thread && thread->start_ns == group.start_ns) key.comm = thread->comm;
  return key;
}

Group* ThreadGrouping::find(const Caller& caller) {
  return find_in(by_thread_, {caller.tid, caller.start_ns});
}

Group& ThreadGrouping::add(const Caller& caller) {
  Group& group = *(by_thread_[{caller.tid, caller.start_ns}] = &add_group());
  group.key.tid = caller.tid;
  group.start_ns = caller.start_ns;
  return group;
}

void ThreadGrouping::on_complete(RowOwner thread) {
  if (Group* group = find_in(by_thread_, thread)) group->ended = true;
}

void ThreadGrouping::forget_ended() {
  std::erase_if(by_thread_, [](const auto& entry) { return entry.second->ended; });
  std::erase_if(groups_, [](const auto& entry) { return entry.second.ended; });
}

GroupKey ThreadGrouping::current_key(const Group& group) const {
  GroupKey key = TaskGrouping::current_key(group);
  key.container = container_name(context_, group.cgroup_id);
  return key;
}

Group* ProcessGrouping::find(const Caller& caller) { return find_in(by_pid_, caller.pid); }

Group& ProcessGrouping::add(const Caller& caller) {
  Group& group = *(by_pid_[caller.pid] = &add_group());
  if (caller.tid == caller.pid) group.start_ns = caller.start_ns;
  return group;
}

void ProcessGrouping::on_thread(const Thread& thread) {
  if (Group* known = find(caller_of(thread)); known && thread.tid == thread.pid) {
    const bool pid_reused = known->start_ns ? known->start_ns != thread.start_ns : known->ended;
    if (pid_reused) {
      by_pid_.erase(thread.pid);
    } else {
      known->start_ns = thread.start_ns;
    }
  }
  group_of(caller_of(thread));
  note_name(thread);
}

void ProcessGrouping::on_thread_end(const ThreadEnd& end) {
  TaskGrouping::on_thread_end(end);
  if (end.last_of_process) group_of(caller_of(*end.thread)).ended = true;
}

}  // namespace pfx
