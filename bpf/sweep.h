/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// A walk over all tasks, run by user space: it finds the targets, and reports blocked calls.
//
// It works on a copy of a thread's state, because the thread may wake at any moment.
#pragma once

#include "calls.h"
#include "healing.h"
#include "last_samples.h"
#include "open_spans.h"
#include "sleeper.h"
#include "swept.h"

// Starts `swept` afresh for this thread. Returns whether user space was told about the thread.
static __always_inline bool describe_swept(struct task_struct* task, __u32 flags) {
  swept.task_address = (__u64)task;
  swept.call.header.tid = 0;
  swept.call.header.sequence = 0;
  swept.call.lost = 0;
  swept.hidden = false;
  swept.unsent = 0;
  const bool was_known = contains(&known_tids, task->pid);
  const bool sent = describe_thread(&swept, PFX_RECORD_THREAD, flags, 0);
  survey.tid = swept.call.header.tid;
  // Its exit hook may have run meanwhile, and then its process would wait for it forever.
  if (!was_known && READ_ONCE(task->flags) & PF_EXITING) erase(&known_tids, task->pid);
  return sent;
}

// Copies into `swept` a blocked call whose entry the hooks saw. Returns false if there is nothing
// new to report.
static __always_inline bool take_seen_call(struct thread_state* state, __u32 sequence,
                                           struct task_struct* task) {
  if (state->announced == sequence || state->call.entry_ns > status.sweep_before_ns) return false;
  bpf_probe_read_kernel(&swept, sizeof swept, state);
  // An exec may be about to replace the memory; it announces itself.
  if (swept.faulted && swept.rule.flags & PFX_RULE_EXECS) return false;
  if (swept.unsent) {
    if (!is_known_to_reader(&swept)) return false;
    state->unsent = 0;
  }
  swept.call.header.time_ns = bpf_ktime_get_ns();
  swept.call.header.flags |= PFX_CALL_SWEPT;
  swept.rereading = true;
  survey.tid = swept.call.header.tid;
  // Once the trace has ended, a thread leaves its call without a sign of that in its state.
  if (!swept.faulted || (status.has_ended && !sleeps_in_a_call(task))) swept.rule.entry_plan = 0;
  return true;
}

// Builds in `swept` a call that began before the thread came into scope. Returns false if there is
// nothing new to report.
static __always_inline bool take_unseen_call(const struct thread_state* state, __u32 sequence,
                                             struct task_struct* task) {
  const bool is_too_late = status.has_ended && status.sweep_mode != PFX_SWEEP_RUNNING;
  if (is_too_late || state->announced == sequence + 1) return false;
  if (!in_scope(task) || !sleeps_in_a_call(task)) return false;
  const struct pt_regs* regs = user_registers(task);
  const struct call_choice choice = choose(task, regs, number_in(regs));
  if (!(choice.rule.flags & PFX_RULE_SELECTED) || !describe_swept(task, 0)) return false;
  swept.call.header.sequence = sequence;
  swept.call.lost = state->call.lost;
  begin_call(&swept, regs, &choice, PFX_CALL_ENTRY_UNSEEN | PFX_CALL_SWEPT, task);
  swept.rereading = false;
  if (copies_stacks()) note_time_asleep(&swept, task);
  if (copies_stacks()) note_sleeper(&swept, task);
  return true;
}

static __always_inline void report_if_blocked(struct task_struct* task) {
  struct thread_state* state = state_of(task);
  if (!state || state->hidden) return;
  survey.postponed = false;
  const __u32 sequence = READ_ONCE(state->call.header.sequence);
  const bool seen = READ_ONCE(state->in_call);
  if (!(seen ? take_seen_call(state, sequence, task) : take_unseen_call(state, sequence, task))) {
    return;
  }
  if (settings.stream) run_plan(&swept, READ_ONCE(swept.rule.entry_plan), PFX_PHASE_ENTRY, task);
  if (survey.postponed || READ_ONCE(state->in_call) != seen) return;
  // An atomic read, which also orders it after the copy on CPUs that reorder loads.
  if (swept.dropped || __sync_fetch_and_or(&state->announced, 0) == sequence + 1 ||
      READ_ONCE(state->call.header.sequence) != sequence) {
    return;
  }
  state->noticed_ns = swept.call.entry_ns;
  if (send_call(&swept, PFX_RECORD_ENTRY, ORDINARY)) state->announced = swept.call.header.sequence;
}

static __always_inline void report_if_stopped(const struct task_struct* task) {
  if (!(READ_ONCE(task->__state) & __TASK_STOPPED) || task->tgid == status.held_pid) return;
  static struct pfx_signal stop;
  stop.header = swept.call.header;
  stop.header.flags = PFX_SIGNAL_ONLY_STOP;
  stop.info[0] = task->jobctl & JOBCTL_STOP_SIGMASK;
  send_event(&stop.header, PFX_RECORD_SIGNAL, sizeof stop, ORDINARY);
}

SEC("walk/task")
int sweep(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task) {  // the walk has ended
    if (status.sweep_mode == PFX_SWEEP_HEAL) drop_ended_targets();
    return 0;
  }
  __builtin_assume(task != 0);
  note_tracer_root();
  if (status.sweep_mode == PFX_SWEEP_MARK_TARGETS) {
    mark_if_target(task, tid_in_namespace(address_of(task), scope.pid_namespace));
    return 0;
  }
  if (status.sweep_mode == PFX_SWEEP_HEAL) {
    heal_task(task);
    return 0;
  }
  if (task->flags & (PF_EXITING | PF_KTHREAD) || is_kernel_worker(task)) return 0;
  if (!is_or_was_in_scope(task)) return 0;
  note_use_of_io_uring(task);
  if (status.sweep_mode == PFX_SWEEP_ATTACH) {
    if (describe_swept(task, PFX_THREAD_PRESENT)) report_if_stopped(task);
    if (accounts_time() && task->tgid != status.held_pid) open_account_of_other(task);
    return 0;
  }
  if (task->tgid == status.held_pid) return 0;
  survey.task_address = (__u64)task;
  if (status.sweep_mode == PFX_SWEEP_RUNNING && !collect_last_sample(task)) return 0;
  mark_if_running(task);
  report_if_blocked(task);
  if (accounts_time()) report_open_span(task);
  return 0;
}
