/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// A walk over all tasks, run by user space: it finds the targets, and reports blocked calls.
//
// It works on a copy of a thread's state, because the thread may wake at any moment.
#pragma once

#include "calls.h"

static struct thread_state swept;

static __always_inline void take_blank_state(struct task_struct* task) {
  swept.task_address = (__u64)task;
  swept.call.header.tid = 0;
  swept.call.header.sequence = 0;
  swept.call.lost = 0;
  swept.hidden = false;
}

static __always_inline bool sleeps_in_a_call(struct task_struct* task) {
  const struct pt_regs* regs = user_registers(task);
  return READ_ONCE(task->__state) & (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE) &&
         number_in(regs) != NO_SYSCALL && awaits_result(regs);
}

// It may be waiting for a page of its arguments, and reading that would make the sweep wait too.
static __always_inline bool waits_for_storage(const struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
}

// Each returns whether `swept` now holds a call to report, and the plan for what it still lacks.
static __always_inline bool take_seen_call(const struct thread_state* state, __u32 sequence,
                                           struct task_struct* task) {
  if (state->announced == sequence || state->call.entry_ns > status.sweep_before_ns) return false;
  bpf_probe_read_kernel(&swept, sizeof swept, state);
  // An exec may be about to replace the memory; it announces itself.
  if (swept.faulted && swept.rule.flags & PFX_RULE_EXECS) return false;
  swept.call.header.time_ns = bpf_ktime_get_ns();
  swept.call.header.flags |= PFX_CALL_SWEPT;
  swept.rereading = true;
  if (!swept.faulted) swept.rule.entry_plan = 0;
  return true;
}

static __always_inline bool take_unseen_call(const struct thread_state* state, __u32 sequence,
                                             struct task_struct* task) {
  if (state->announced == sequence + 1 || !in_scope(task) || !sleeps_in_a_call(task)) return false;
  const struct pt_regs* regs = user_registers(task);
  const struct call_choice choice = choose(task, regs, number_in(regs));
  if (!(choice.rule.flags & PFX_RULE_SELECTED)) return false;
  take_blank_state(task);
  describe_thread(&swept, PFX_RECORD_THREAD, 0, 0);
  swept.call.header.sequence = sequence;
  swept.call.lost = state->call.lost;
  begin_call(&swept, regs, &choice, PFX_CALL_ENTRY_UNSEEN | PFX_CALL_SWEPT, task);
  swept.rereading = false;
  if (copies_stacks()) note_time_asleep(&swept, task);
  return true;
}

static __always_inline void report_if_blocked(struct task_struct* task) {
  struct thread_state* state = state_of(task);
  if (!state || state->hidden) return;
  const __u32 sequence = READ_ONCE(state->call.header.sequence);
  const bool seen = READ_ONCE(state->in_call);
  if (!(seen ? take_seen_call(state, sequence, task) : take_unseen_call(state, sequence, task))) {
    return;
  }
  if (settings.stream && !waits_for_storage(task)) {
    run_plan(&swept, READ_ONCE(swept.rule.entry_plan), PFX_PHASE_ENTRY, task);
  }
  if (READ_ONCE(state->in_call) != seen) return;
  // An atomic read, which also orders it after the copy on CPUs that reorder loads.
  if (swept.broken || __sync_fetch_and_or(&state->announced, 0) == sequence + 1 ||
      READ_ONCE(state->call.header.sequence) != sequence) {
    return;
  }
  state->noticed_ns = swept.call.entry_ns;
  if (send_call(&swept, PFX_RECORD_ENTRY, ORDINARY)) state->announced = swept.call.header.sequence;
}

SEC("iter.s/task")
int sweep(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task) return 0;
  __builtin_assume(task != 0);
  note_tracer_root();
  if (status.sweep_mode == PFX_SWEEP_MARK_TARGETS) {
    mark_if_target(task, tid_in_namespace(address_of(task), scope.pid_namespace));
    return 0;
  }
  if (task->flags & (PF_EXITING | PF_KTHREAD | PF_IO_WORKER) || !is_or_was_in_scope(task)) return 0;
  note_use_of_io_uring(task);
  if (status.sweep_mode == PFX_SWEEP_ATTACH) {
    take_blank_state(task);
    describe_thread(&swept, PFX_RECORD_THREAD, PFX_THREAD_PRESENT, 0);
  } else if (task->tgid != status.held_pid) {
    report_if_blocked(task);
  }
  return 0;
}
