/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which tasks are traced. Every syscall on the machine asks, so this uses direct loads only.
#pragma once

#include "selection.h"

// Sets of ids in the initial pid namespace.
struct id_set {
  __u64 words[PID_MAX_LIMIT / 64];
};
static struct id_set traced_pids, traced_tids;
// Threads that have been traced. One that has left its cgroup still finishes its call.
static struct id_set known_tids;
static struct id_set excluded_pids;

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, PFX_MAX_TARGETS);
  __type(key, __u32);
  __type(value, __u32);
} targets SEC(".maps");

// The live targets, for sweeps that visit no other task. Keys are ids in the initial pid namespace,
// and values are ids in the tracer's.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, PFX_MAX_LISTED_TARGETS);
  __type(key, __u32);
  __type(value, __u32);
} listed_targets SEC(".maps");

// Processes for the next sweep to exclude, by id in the tracer's pid namespace.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, PFX_MAX_EXCLUSIONS);
  __type(key, __u32);
  __type(value, __u32);
} exclusions SEC(".maps");

static __always_inline __u64* word_of(struct id_set* set, __u32 id) {
  return &set->words[id % PID_MAX_LIMIT / 64];
}

static __always_inline bool contains(struct id_set* set, __u32 id) {
  return *word_of(set, id) >> (id % 64) & 1;
}

// Both return whether the set changed.
static __always_inline bool insert(struct id_set* set, __u32 id) {
  return !(__sync_fetch_and_or(word_of(set, id), 1ULL << (id % 64)) >> (id % 64) & 1);
}

static __always_inline bool erase(struct id_set* set, __u32 id) {
  return contains(set, id) &&
         __sync_fetch_and_and(word_of(set, id), ~(1ULL << (id % 64))) >> (id % 64) & 1;
}

// In thread.h, which builds on this file.
static __always_inline __u32 tid_in_namespace(__u64 task_address, __u32 pid_namespace);

static __always_inline __u32 as_listed(const struct id_set* set, __u32 id) {
  return set == &traced_tids ? id | PFX_LISTED_THREAD : id;
}

// Adds the task to `traced_tids`, or its process to `traced_pids`.
static __always_inline void add_target(struct id_set* set, const struct task_struct* task) {
  const struct task_struct* named = set == &traced_tids ? task : task->group_leader;
  const __u32 id = set == &traced_tids ? task->pid : task->tgid;
  if (!insert(set, id)) return;
  count(&status.live_targets);
  const __u32 key = as_listed(set, id);
  const __u32 seen_as = tid_in_namespace(address_of(named), scope.pid_namespace);
  const __u32 value = as_listed(set, seen_as);
  if (seen_as) bpf_map_update_elem(&listed_targets, &key, &value, BPF_ANY);
  // An exit on another CPU may have dropped it before it was listed.
  if (!contains(set, id)) bpf_map_delete_elem(&listed_targets, &key);
}

static __always_inline void drop_target(struct id_set* set, __u32 id) {
  if (!erase(set, id)) return;
  const __u32 key = as_listed(set, id);
  bpf_map_delete_elem(&listed_targets, &key);
  __sync_fetch_and_add(&status.live_targets, -1);
}

// Whether a task can enter and leave the scope during its life.
static __always_inline bool scope_is_dynamic(void) { return HAS_EXTRAS && scope.open_ended; }

static __always_inline bool selected_by_id(const struct task_struct* task) {
  return (scope.by_pid && contains(&traced_pids, task->tgid)) ||
         (scope.by_tid && contains(&traced_tids, task->pid));
}

static __always_inline bool in_scope(const struct task_struct* task) {
  if (selected_by_id(task)) return true;
  return scope_is_dynamic() && is_selected(task) && selection_is_live &&
         !(task->flags & PF_KTHREAD) && !contains(&excluded_pids, task->tgid);
}

static __always_inline bool is_or_was_in_scope(const struct task_struct* task) {
  return (scope_is_dynamic() && contains(&known_tids, task->pid)) || in_scope(task);
}

static __always_inline void scope_on_fork(const struct task_struct* parent,
                                          const struct task_struct* child) {
  // An exclusion does not pass to a newcomer that has the same pid.
  if (scope_is_dynamic()) erase(&excluded_pids, child->pid);
  if (!scope.follow) return;
  if (scope.by_pid && contains(&traced_pids, parent->tgid)) add_target(&traced_pids, child);
  if (scope.by_tid && contains(&traced_tids, parent->pid)) add_target(&traced_tids, child);
}

static __always_inline void scope_on_exec(const struct task_struct* task, __u32 old_tid) {
  if (old_tid == task->pid) return;
  if (erase(&known_tids, old_tid)) insert(&known_tids, task->pid);
  if (!contains(&traced_tids, old_tid)) return;
  add_target(&traced_tids, task);
  drop_target(&traced_tids, old_tid);
}

static __always_inline void scope_on_leave(const struct task_struct* task, bool whole_process) {
  if (scope_is_dynamic()) erase(&known_tids, task->pid);
  if (scope.by_tid) drop_target(&traced_tids, task->pid);
  if (scope.by_pid && whole_process) drop_target(&traced_pids, task->tgid);
}

// Adds the process of a running task whose parent is traced, if user space asks for descendants.
static __always_inline void mark_if_child(const struct task_struct* task) {
  const __u32 key = PFX_ANY_CHILD;
  __u32* request = bpf_map_lookup_elem(&targets, &key);
  if (!request || task->flags & (PF_KTHREAD | PF_EXITING)) return;
  if (contains(&traced_pids, task->tgid) || !contains(&traced_pids, task->real_parent->tgid))
    return;
  const __u32 pid = tid_in_namespace(address_of(task->group_leader), scope.pid_namespace);
  if (bpf_map_lookup_elem(&targets, &pid)) return;  // it is spared
  add_target(&traced_pids, task);
  // One that has never run has no children, so it is no reason for another sweep.
  if (!(READ_ONCE(task->__state) & TASK_NEW)) *request |= PFX_TARGET_FOUND;
  // The exit hook may have run already, and then nothing else would drop it.
  if (!READ_ONCE(task->signal->live.counter)) drop_target(&traced_pids, task->tgid);
}

// Adds or excludes a task that user space named. `tid` is its id in the tracer's namespace.
static __always_inline void mark_if_target(const struct task_struct* task, __u32 tid) {
  if (bpf_map_lookup_elem(&exclusions, &tid)) insert(&excluded_pids, task->tgid);
  mark_if_child(task);
  __u32* target = bpf_map_lookup_elem(&targets, &tid);
  if (!target || *target & (PFX_TARGET_FOUND | PFX_TARGET_SPARED) || task->flags & PF_KTHREAD)
    return;
  if (*target & PFX_TARGET_LAUNCHED) status.held_pid = status.launched_pid = task->tgid;
  if (*target & PFX_TARGET_PROCESS) add_target(&traced_pids, task);
  if (*target & PFX_TARGET_THREAD) add_target(&traced_tids, task);
  // Checked afterwards: the exit hook may have run already, and then nothing else would drop it.
  const bool process_gone = !READ_ONCE(task->signal->live.counter);
  const bool thread_gone = READ_ONCE(task->flags) & PF_EXITING;
  if (thread_gone) scope_on_leave(task, process_gone);
  if (*target & PFX_TARGET_THREAD ? !thread_gone : !process_gone) *target |= PFX_TARGET_FOUND;
}
