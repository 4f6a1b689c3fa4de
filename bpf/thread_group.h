/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Questions about a task's thread group and process group that the tracepoints do not answer.
#pragma once

#include "scope.h"

enum { MAX_WALKED_TASKS = 4096 };

// The threads that io_uring and vhost add to a process. They never make a syscall.
static __always_inline bool is_kernel_worker(const struct task_struct* task) {
  return task->flags & (PF_IO_WORKER | PF_USER_WORKER);
}

struct task_walk {
  __u64 head;
  __u64 node;
  bool found;
};

static long find_unreported_exit(__u32 index, struct task_walk* walk) {
  const struct list_head* node = (const void*)walk->node;
  walk->node = (__u64)BPF_CORE_READ(node, next);
  if (!walk->node || walk->node == walk->head) return true;
  const struct task_struct* thread =
      (const void*)walk->node - bpf_core_field_offset(struct task_struct, thread_node);
  walk->found =
      contains(&known_tids, BPF_CORE_READ(thread, pid)) && !BPF_CORE_READ(thread, exit_state);
  return is_zero(!walk->found);
}

// Notes that the exiting thread has been dealt with, and returns whether no other is left.
//
// The kernel's count of live threads drops before the exit hook runs, on older kernels long before,
// so several threads can find it at 0. Of those, the last to get here is the last thread.
__noinline int leaves_last(void) {
  const struct task_struct* task = bpf_get_current_task_btf();
  erase(&known_tids, task->pid);
  const struct signal_struct* group = task->signal;
  if (READ_ONCE(group->live.counter)) return false;
  if (group->nr_threads == 1) return true;
  const __u64 head = address_of(group) + bpf_core_field_offset(struct signal_struct, thread_head);
  struct task_walk walk = {head, head};
  bpf_loop(MAX_WALKED_TASKS, find_unreported_exit, &walk, 0);
  return !walk.found;
}

static long find_job_controller(__u32 index, struct task_walk* walk) {
  if (!walk->node) return true;
  const struct task_struct* member =
      (const void*)walk->node -
      bpf_core_field_offset(((struct task_struct*)0)->pid_links[PIDTYPE_PGID]);
  const struct hlist_node* node = (const void*)walk->node;
  walk->node = (__u64)BPF_CORE_READ(node, next);
  const struct signal_struct* own = BPF_CORE_READ(member, signal);
  const struct task_struct* parent = BPF_CORE_READ(member, real_parent);
  if (!BPF_CORE_READ(own, live.counter) || BPF_CORE_READ(parent, tgid) == 1) return false;
  const struct signal_struct* above = BPF_CORE_READ(parent, signal);
  walk->found =
      BPF_CORE_READ(above, pids[PIDTYPE_PGID]) != BPF_CORE_READ(own, pids[PIDTYPE_PGID]) &&
      BPF_CORE_READ(above, pids[PIDTYPE_SID]) == BPF_CORE_READ(own, pids[PIDTYPE_SID]);
  return is_zero(!walk->found);
}

// A process group is orphaned if no member has a parent in another group of the same session.
__noinline int own_group_is_orphaned(void) {
  const struct task_struct* task = (const void*)bpf_get_current_task();
  const struct pid* group = BPF_CORE_READ(task, signal, pids[PIDTYPE_PGID]);
  struct task_walk walk = {.node = (__u64)BPF_CORE_READ(group, tasks[PIDTYPE_PGID].first)};
  bpf_loop(MAX_WALKED_TASKS, find_job_controller, &walk, 0);
  return !walk.found && !walk.node;
}

// Whether a signal that is sent to this thread's process has to go to another thread. The kernel
// leaves its choice in `curr_target`.
static __always_inline bool passes_signal_on(const struct task_struct* task, int number) {
  return task->blocked.sig[0] >> ((number - 1) & 63) & 1 || task->exit_state;
}
