/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The syscall hooks. A call waits in its thread's state, and leaves as one record at exit.
#pragma once

#include "choice.h"
#include "copies.h"
#include "error_output.h"
#include "exec_failure.h"
#include "failure_facts.h"
#include "mappings.h"
#include "off_cpu.h"
#include "senders.h"
#include "signal_frames.h"
#include "socket_data.h"
#include "spans.h"
#include "summary.h"
#include "thread.h"
#include "thread_group.h"
#include "trace_events.h"

enum { EINVAL = 22 };

// The entry plan is left to the caller.
static __always_inline void begin_call(struct thread_state* state, const struct pt_regs* regs,
                                       const struct call_choice* choice, __u16 flags,
                                       struct task_struct* other) {
  struct pfx_call* call = &state->call;
  call->header.sequence++;
  call->header.gate = choice->gate;
  call->header.flags = flags;
  call->entry_ns = call->header.time_ns = call_time(state);
  call->number = choice->number;
  call->subcall = choice->subcall;
  call->result = 0;
  state->rule = choice->rule;
  state->items_used = 0;
  state->faulted = false;
  state->dropped = NOT_DROPPED;
  if (!settings.stream) return;
  if (!other) watch_off_cpu(state);
  reset_budget(state);
  read_arguments(call->args, regs, choice->gate);
  if (choice->multiplexer) unpack_arguments(state, choice, other);
}

static __always_inline void lose_call(struct thread_state* state) {
  state->call.lost++;
  count(&status.lost_calls);
}

static __always_inline bool is_announced(const struct thread_state* state) {
  return state->announced == state->call.header.sequence;
}

// Sends the call in progress, so that it stands before what it causes.
static __always_inline void announce_own_call(struct thread_state* state) {
  if (!settings.stream || !state->in_call || state->dropped || is_announced(state)) return;
  if (!is_known_to_reader(state)) return;
  state->call.header.time_ns = bpf_ktime_get_ns();
  if (send_call(state, PFX_RECORD_ENTRY, ORDINARY)) state->announced = state->call.header.sequence;
}

static __always_inline void end_call(struct thread_state* state, bool wanted) {
  const bool announced = is_announced(state);
  if (settings.stream && wanted) {
    // Half of an announced call may be on the screen already.
    if (!state->dropped && is_known_to_reader(state) &&
        send_timed_call(state, PFX_RECORD_CALL, announced ? VITAL : ORDINARY))
      return;
    lose_call(state);
  }
  if (copies_stacks() && state->items_used) state->discards++;
  state->items_used = 0;
  if (announced) send_call(state, PFX_RECORD_REJECTED, VITAL);
}

// Whether the thread will die before it sees the result. The kernel turns a fatal signal into a
// SIGKILL for every thread; the one that was sent the signal still shows how its call ended.
static __always_inline bool is_being_killed(const struct task_struct* task) {
  const __u64 own = task->pending.signal.sig[0];
  if (!(own >> (SIGKILL - 1) & 1)) return false;
  const __u32 cause = task->signal->group_exit_code & 0x7f;
  if (!cause || cause == SIGKILL) return true;
  const bool takes_it = passes_signal_on(task->group_leader, cause)
                            ? task->pid == task->signal->curr_target->pid
                            : task->pid == task->tgid;
  const __u64 shared = takes_it ? task->signal->shared_pending.signal.sig[0] : 0;
  return !((own | shared) >> ((cause - 1) & 63) & 1);
}

static __always_inline bool passes_filters(const struct pfx_call* call, __u64 error) {
  KEEP(error);
  if (settings.filter_results && !settings.wanted_results[error & PFX_MAX_ERRNO]) return false;
  if (!pfx_is_slow(call->entry_ns, call->header.time_ns, settings.slower_than_ns)) {
    return false;
  }
  return !settings.call_limit ||
         __sync_fetch_and_add(&status.passed_calls, 1) < settings.call_limit;
}

// For a call whose exit hook the kernel skipped.
static __always_inline void abandon_call(struct thread_state* state) {
  state->in_call = false;
  lose_call(state);
}

// Until its exec succeeds, the launched command is running the tracer's own code.
static __always_inline bool is_before_launch(const struct task_struct* task, __u32 rule_flags) {
  if (task->tgid != status.launched_pid) return false;
  if (!(task->flags & PF_FORKNOEXEC)) {
    status.launched_pid = 0;  // the exec hook was skipped
  } else if (!(rule_flags & PFX_RULE_EXECS)) {
    return true;
  }
  status.held_pid = 0;
  return false;
}

// `task` is in scope.
static __always_inline int enter_call(struct task_struct* task, const struct pt_regs* regs,
                                      __u32 number) {
  if (explains_failures()) note_passage(true);
  const struct call_choice choice = choose(task, regs, number);
  if (is_before_launch(task, choice.rule.flags)) return 0;
  if (accounts_time()) count_entry(number, choice.gate);
  if (copies_stacks()) mappings_at_entry(choice.rule.flags, choice.gate);
  if (!(choice.rule.flags & PFX_RULE_SELECTED)) return 0;

  struct thread_state* state = state_of(task);
  if (!state) {
    // Any other call is taken up again at its exit.
    if (choice.rule.flags & PFX_RULE_NEVER_RETURNS) count(&status.lost_calls);
    return 0;
  }
  if (state->in_call) abandon_call(state);
  keep_described(state, task);
  if (state->hidden) return 0;
  begin_call(state, regs, &choice, 0, 0);
  if (labels_descriptors() && state->rule.flags & PFX_RULE_EXECS) recount_reads();
  test_at_entry(state);
  drop_unless_socket(state);
  if (settings.stream) run_own_plan(state, state->rule.entry_plan, PFX_PHASE_ENTRY);
  if (state->rule.flags & PFX_RULE_NEVER_RETURNS) {
    state->call.header.flags |= PFX_CALL_NO_RETURN;
    end_call(state, true);
  } else {
    state->in_call = true;
  }
  return 0;
}

SEC("hook/sys_enter")
int BPF_PROG(on_sys_enter, const struct pt_regs* regs, long number) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!is_first_to_run(ctx, PFX_HOOK_SYS_ENTER, task)) return 0;
  return in_scope(task) && !status.has_ended ? enter_call(task, regs, number) : 0;
}

SEC("perf/sys_enter")
int perf_sys_enter(struct trace_event_raw_sys_enter* event) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (in_scope(task) && !status.has_ended) enter_call(task, user_registers(task), event->id);
  return PASS_ON;
}

static __always_inline bool is_selected_at_exit(__u32 flags, int result) {
  return flags & PFX_RULE_SELECTED ||
         (flags & PFX_RULE_IF_FAILED && result < 0 && (result != -EINVAL || explains_failures()));
}

// An exit without an entry: a call from before the attach, one that seccomp refused, one that is
// wanted only if it fails, or any call of a trace that has no entry hook.
__noinline int begin_unseen_call(struct thread_state* state, long result) {
  struct task_struct* task = bpf_get_current_task_btf();
  const struct pt_regs* regs = user_registers(task);
  __u32 number = number_in(regs);
  if (number == NO_SYSCALL) {
    if (!sees_only_exits() || !state) return false;
    number = pop_signal_frame(state, gate_in(task, regs, 0), result);
  }
  const struct call_choice choice = choose(task, regs, number);
  if (!is_selected_at_exit(choice.rule.flags, result)) return false;
  // A child returning from its parent's fork, or a new program whose exec is out of reach. Without
  // an entry hook, an exec is taken up before it replaces the program.
  const __u32 not_own = PFX_RULE_FORKS | (sees_only_exits() ? 0 : PFX_RULE_AMBIGUOUS_EXIT);
  if (!result && choice.rule.flags & not_own) return false;
  if (!in_scope(task) || is_before_launch(task, sees_only_exits() ? choice.rule.flags : 0))
    return false;
  if (!state) {
    count(&status.lost_calls);
    return false;
  }
  keep_described(state, task);
  if (state->hidden) return false;
  begin_call(state, regs, &choice, PFX_CALL_ENTRY_UNSEEN, 0);
  if (is_announced(state)) state->call.entry_ns = state->noticed_ns;
  return true;
}

// Whether the registers are those of the call in progress. If the kernel has skipped hooks, they
// may be a later call's, and the two must not be shown as one.
static __always_inline bool ends_own_call(const struct thread_state* state,
                                          const struct pt_regs* regs, __u32 rule_flags) {
  if (rule_flags & PFX_RULE_AMBIGUOUS_EXIT &&
      (state->rule.flags & PFX_RULE_EXECS || number_in(regs) == NO_SYSCALL)) {
    return true;
  }
  if (state->call.number != number_in(regs)) return false;
  if (!settings.hooks_are_preemptible || !settings.stream || multiplexer_of(&state->rule))
    return true;
  __u64 args[6], difference = 0;
  read_arguments(args, regs, state->call.header.gate);
  for (int i = 0; i < 6; i++) difference |= args[i] ^ state->call.args[i];
  return !difference;
}

// `task` is or was in scope.
static __always_inline int exit_call(struct task_struct* task, const struct pt_regs* regs,
                                     long result) {
  if (explains_failures()) {
    note_passage(false);
    if (result > 0) watch_error_output(result);
  }
  const __u32 flags = flags_of(task, regs, number_in(regs));
  if (copies_stacks() && flags & (PFX_RULE_MMAP | PFX_RULE_MPROTECT | PFX_RULE_RETURNS_MAPPING)) {
    mappings_at_exit(flags, gate_of(task, number_in(regs)), result);
  }
  // Without an entry hook, the count from before an exec is that of the previous call's exit.
  const bool has_read =
      labels_descriptors() && (sees_only_exits() || flags & PFX_RULE_EXECS) && recount_reads();
  if (!is_selected_at_exit(flags, result) && !(flags & PFX_RULE_AMBIGUOUS_EXIT)) return 0;

  struct thread_state* state = state_of(task);
  if (state && state->in_call && !ends_own_call(state, regs, flags)) abandon_call(state);
  if (!state || !state->in_call) {
    if (!begin_unseen_call(state, result) || !state) return 0;
    // begin_unseen_call() cannot run the plan, since nested BPF frames must fit in 512 bytes.
    if (settings.stream) run_plan(state, state->rule.entry_plan, PFX_PHASE_ENTRY, 0);
  }
  struct pfx_call* call = &state->call;
  state->in_call = false;
  call->header.time_ns = call_time(state);
  call->result = call->header.gate == PFX_GATE_COMPAT ? (__s32)result : result;
  if (has_read && flags & PFX_RULE_EXECS &&
      (sees_only_exits() || !(call->header.flags & PFX_CALL_ENTRY_UNSEEN))) {
    call->header.flags |= PFX_CALL_FOUND_PROGRAM;
  }

  bool wanted = true;
  if (is_being_killed(task)) {
    call->header.flags |= PFX_CALL_NO_RETURN;
  } else {
    const __u32 error = failed(state) ? -call->result : 0;
    wanted = passes_filters(call, error);
    if (wanted && settings.summarise) summarise(state, error);
  }
  wanted = wanted && !was_of_no_socket(state) && passes_tests_at_exit(state);
  if (wanted && settings.stream) {
    report_off_cpu(state, task);
    reread_inputs(state);
    run_own_plan(state, state->rule.exit_plan, PFX_PHASE_EXIT);
    if (explains_failures() && failed(state)) explain_failure(state);
  }
  end_call(state, wanted);
  move_if_busy(task, state);
  return 0;
}

SEC("hook/sys_exit")
int BPF_PROG(on_sys_exit, const struct pt_regs* regs, long result) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!is_first_to_run(ctx, PFX_HOOK_SYS_EXIT, task)) return 0;
  if (explains_failures()) answer_if_awaited(task);
  if (!is_or_was_in_scope(task) || status.has_ended) return 0;
  exit_call(task, regs, result);
  count_exit(task, result);
  return 0;
}

SEC("perf/sys_exit")
int perf_sys_exit(struct trace_event_raw_sys_exit* event) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (explains_failures()) answer_if_awaited(task);
  if (!is_or_was_in_scope(task) || status.has_ended) return PASS_ON;
  exit_call(task, user_registers(task), event->ret);
  count_exit(task, event->ret);
  return PASS_ON;
}
