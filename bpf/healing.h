/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Repairs the scope after the kernel has skipped a fork, exec or exit hook. The sweep runs this.
#pragma once

#include "direct.h"
#include "storage.h"
#include "thread.h"

static __always_inline void adopt_if_fork_was_skipped(const struct task_struct* task) {
  if (!scope.follow || task->group_leader->start_time < status.follows_since_ns) return;
  // -b execve may have let it go.
  if (settings.detach_on_exec && !(task->flags & PF_FORKNOEXEC)) return;
  if (scope.by_pid) adopt_child(task);
  if (scope.by_tid && contains(&traced_tids, task->real_parent->pid))
    add_target(&traced_tids, task);
}

static __always_inline void heal_task(struct task_struct* task) {
  if (task->flags & (PF_KTHREAD | PF_EXITING)) return;
  adopt_if_fork_was_skipped(task);
  struct thread_state* state = in_scope(task) ? existing_state(task) : 0;
  // After a skipped exec, this makes the thread describe itself at its next call.
  if (state && state->call.header.generation != (__u32)task->self_exec_id) state->cgroups = 0;
}

// Drops what the scope holds under this id, if that has ended. A task's exit hook runs before it
// gets an `exit_state`.
__noinline int drop_if_ended(__u32 id) {
  if (!settings.finds_tasks) return 0;
  bool thread_has_ended = true, process_has_ended = true;
  struct task_struct* task = task_from_pid(id);
  if (task) {
    thread_has_ended = task->exit_state;
    process_has_ended = thread_has_ended && task->signal->nr_threads <= 1;
    task_release(task);
  }
  if (process_has_ended) drop_target(&traced_pids, id);
  if (!thread_has_ended) return 0;
  drop_target(&traced_tids, id);
  erase(&known_tids, id);
  return 0;
}

static long drop_ended_in_word(__u32 word, void* unused) {
  const __u32 first = word * 64;
  const __u64 ids =
      *word_of(&traced_pids, first) | *word_of(&traced_tids, first) | *word_of(&known_tids, first);
  for (__u64 bit = 0; ids && bit < 64; bit++) {
    if (ids >> bit & 1) drop_if_ended(first + bit);
  }
  return 0;
}

static __always_inline void drop_ended_targets(void) {
  if (settings.finds_tasks) bpf_loop(PID_MAX_LIMIT / 64, drop_ended_in_word, 0, 0);
}
