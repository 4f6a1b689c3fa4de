/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which tasks are traced. Every syscall on the machine asks, so this uses direct loads only.
#pragma once

#include "pfx/capture/scope.h"
#include "state.h"

const volatile struct pfx_scope scope = {};

// Sets of ids in the initial pid namespace.
struct id_set {
  __u64 words[PID_MAX_LIMIT / 64];
};
static struct id_set traced_pids, traced_tids;
// Threads that have been traced. One that has left its cgroup still finishes its call.
static struct id_set known_tids;

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u32);
  __type(value, __u32);
} targets SEC(".maps");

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

static __always_inline void add_target(struct id_set* set, __u32 id) {
  if (insert(set, id)) count(&status.live_targets);
}

static __always_inline void drop_target(struct id_set* set, __u32 id) {
  if (erase(set, id)) __sync_fetch_and_add(&status.live_targets, -1);
}

// Whether a task can enter and leave the scope during its life.
static __always_inline bool scope_is_dynamic(void) { return scope.cgroup_count; }

static __always_inline bool in_traced_cgroup(const struct task_struct* task) {
  const struct cgroup* group = task->cgroups->dfl_cgrp;
  for (int depth = 0; depth < PFX_MAX_CGROUP_DEPTH; depth++) {
    const __u64 id = group->kn->id;
    for (__u32 i = 0; i < PFX_MAX_CGROUPS && i < scope.cgroup_count; i++) {
      if (id == scope.cgroup_ids[i]) return true;
    }
    if (!group->level) break;
    group = group->self.parent->cgroup;
  }
  return false;
}

static __always_inline bool selected_by_id(const struct task_struct* task) {
  return (scope.by_pid && contains(&traced_pids, task->tgid)) ||
         (scope.by_tid && contains(&traced_tids, task->pid));
}

static __always_inline bool in_scope(const struct task_struct* task) {
  return selected_by_id(task) || (scope.cgroup_count && in_traced_cgroup(task));
}

static __always_inline bool is_or_was_in_scope(const struct task_struct* task) {
  return (scope_is_dynamic() && contains(&known_tids, task->pid)) || in_scope(task);
}

// The cgroup that records name as the task's.
static __always_inline __u64 cgroup_id_of(const struct task_struct* task) {
  return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

static __always_inline void scope_on_fork(const struct task_struct* parent,
                                          const struct task_struct* child) {
  if (!scope.follow) return;
  if (scope.by_pid && contains(&traced_pids, parent->tgid)) add_target(&traced_pids, child->tgid);
  if (scope.by_tid && contains(&traced_tids, parent->pid)) add_target(&traced_tids, child->pid);
}

static __always_inline void scope_on_exec(const struct task_struct* task, __u32 old_tid) {
  if (old_tid == task->pid) return;
  if (erase(&known_tids, old_tid)) insert(&known_tids, task->pid);
  if (!contains(&traced_tids, old_tid)) return;
  add_target(&traced_tids, task->pid);
  drop_target(&traced_tids, old_tid);
}

static __always_inline void scope_on_leave(const struct task_struct* task, bool whole_process) {
  if (scope_is_dynamic()) erase(&known_tids, task->pid);
  if (scope.by_tid) drop_target(&traced_tids, task->pid);
  if (scope.by_pid && whole_process) drop_target(&traced_pids, task->tgid);
}

// Adds a task that the user named. `tid` is its id in the tracer's namespace.
static __always_inline void mark_if_target(const struct task_struct* task, __u32 tid) {
  __u32* target = bpf_map_lookup_elem(&targets, &tid);
  if (!target || task->flags & PF_KTHREAD) return;
  if (*target & PFX_TARGET_LAUNCHED) status.held_pid = status.launched_pid = task->tgid;
  if (*target & PFX_TARGET_PROCESS) add_target(&traced_pids, task->tgid);
  if (*target & PFX_TARGET_THREAD) add_target(&traced_tids, task->pid);
  // Checked afterwards: the exit hook may have run already, and then nothing else would drop it.
  const bool process_gone = !READ_ONCE(task->signal->live.counter);
  const bool thread_gone = READ_ONCE(task->flags) & PF_EXITING;
  if (thread_gone) scope_on_leave(task, process_gone);
  if (*target & PFX_TARGET_THREAD ? !thread_gone : !process_gone) *target |= PFX_TARGET_FOUND;
}
