/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Sending spans, and the hooks that keep a thread's account of its time.
//
// A span is built in the thread's own state, which is free between two calls.
#pragma once

#include "choice.h"
#include "span_steps.h"
#include "thread.h"
#include "thread_group.h"

static __always_inline void begin_span(struct thread_state* state, __u16 flags, __u32 gate,
                                       __u64 began_ns, __u64 now_ns) {
  struct pfx_call* call = &state->call;
  call->header.flags = PFX_CALL_OF_SPAN | flags;
  call->header.gate = gate;
  call->header.time_ns = now_ns;
  call->entry_ns = began_ns;
  call->number = NO_SYSCALL;
  call->subcall = 0;
  call->result = 0;
  __builtin_memset(call->args, 0, sizeof call->args);
  state->rule = (struct pfx_rule){};
  state->items_used = 0;
  state->dropped = NOT_DROPPED;
  state->rereading = false;
  reset_budget(state);
}

// Fills in the call, and leaves its plans in `state->rule`.
static __always_inline void describe_counted_call(struct thread_state* state,
                                                  const struct time_account* account,
                                                  struct task_struct* task,
                                                  struct task_struct* other) {
  const struct pt_regs* regs = user_registers(task);
  state->call.number = account->number;
  // After an exec or a sigreturn, the registers tell nothing of it.
  if (number_in(regs) != account->number) return;
  const struct call_choice choice = choose(task, regs, account->number);
  if (choice.rule.flags & PFX_RULE_EXECS || choice.gate != account->gate) return;
  __u64 slot = choice.multiplexer ? subcall_slot(choice.multiplexer,
                                                 subcall_index(choice.multiplexer, choice.subcall))
                                  : pfx_slot(choice.gate, choice.number);
  KEEP(slot);
  if (slot >= PFX_SLOTS) return;
  state->rule.entry_plan = span_plans[choice.gate][slot].inputs;
  state->rule.exit_plan = span_plans[choice.gate][slot].outputs;
  state->call.subcall = choice.subcall;
  read_arguments(state->call.args, regs, choice.gate);
  if (choice.multiplexer) unpack_arguments(state, &choice, other);
}

// Keeps the time of a span that cannot be sent for the next one.
__noinline int withdraw_span(struct time_account* account) {
  if (!account) return false;
  struct pfx_span* span = &account->span;
  move_share(span->activity == PFX_IN_CALL    ? &span->pooled[PFX_IN_CALL]
             : span->activity == PFX_IN_FAULT ? &span->pooled[PFX_IN_FAULT]
                                              : &span->pooled[PFX_IN_CODE],
             &span->own);
  span->flags = span->weight_ns = 0;
  span->lost++;
  return false;
}

// Returns whether there was room.
__noinline int send_span(struct thread_state* state, struct time_account* account, __u32 urgency) {
  if (!state || !account || !accounts_time()) return false;
  struct pfx_span* span = &account->span;
  span->limit_millicpus = account->limit.millicpus;
  state->phase = PFX_PHASE_ENTRY;
  struct pfx_item* item = open_item(state, PFX_ITEM_SPAN, 0, false);
  *(struct pfx_span*)(item + 1) = *span;
  close_item(state, item, sizeof *span);
  const bool is_sent = !state->dropped && send_call(state, PFX_RECORD_SPAN, urgency);
  state->items_used = 0;
  if (is_sent) {
    __builtin_memset(span, 0, sizeof *span);
    return true;
  }
  state->discards++;
  return withdraw_span(account);
}

// Null if the thread can have no span now.
static __always_inline struct thread_state* state_for_span(struct task_struct* task) {
  struct thread_state* state = state_of(task);
  if (!state || state->in_call) return 0;
  keep_described(state, task);
  return state->hidden ? 0 : state;
}

__noinline int count_entry(__u32 number, __u32 gate) {
  if (!accounts_time()) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct time_account* account = account_of(task);
  if (!account) return 0;
  count_until_now(account, task);
  begin_counted_call(account, number, gate);
  return 0;
}

// Returns whether the call gets a span.
static __always_inline bool end_counted_call(struct time_account* account,
                                             const struct task_struct* task) {
  count_until_now(account, task);
  account->span.stretch_ns = account->began_ns - account->stretch_from_ns;
  account->stretch_from_ns = account->counted_ns;
  return end_activity(account, PFX_IN_CALL, account->span.stretch_ns >= PFX_SHORTEST_STALL_NS);
}

// Returns whether it has begun a span.
__noinline int count_call(long result) {
  if (!accounts_time()) return false;
  struct task_struct* task = bpf_get_current_task_btf();
  struct time_account* account = existing_account(task);
  if (!account || account->activity != PFX_IN_CALL || !end_counted_call(account, task))
    return false;
  struct thread_state* state = state_for_span(task);
  if (!state) return withdraw_span(account);
  // A sample must keep out of the state until the span is sent; see samples.h.
  account->activity = PFX_IN_CALL;
  begin_span(state, 0, account->gate, account->began_ns, account->counted_ns);
  state->call.result = account->gate == PFX_GATE_COMPAT ? (__s32)result : result;
  describe_counted_call(state, account, task, 0);
  return true;
}

__noinline int send_span_of_call(struct thread_state* state) {
  struct time_account* account = accounts_time() ? existing_account(bpf_get_current_task_btf()) : 0;
  if (!account) return 0;
  send_span(state, account, ORDINARY);
  account->activity = PFX_IN_CODE;
  return 0;
}

// The plans run from the hook's own frame, since nested BPF frames must fit in 512 bytes.
static __always_inline void count_exit(struct task_struct* task, long result) {
  if (!accounts_time() || !count_call(result)) return;
  struct thread_state* state = existing_state(task);
  if (!state) return;
  run_plan(state, state->rule.entry_plan, PFX_PHASE_ENTRY, 0);
  run_plan(state, state->rule.exit_plan, PFX_PHASE_EXIT, 0);
  send_span_of_call(state);
}

// Makes what the thread is in the middle of the span's own.
static __always_inline void cut_activity(struct time_account* account, __u32 flags) {
  struct pfx_span* span = &account->span;
  const bool is_in_call = account->activity == PFX_IN_CALL;
  span->activity = account->activity;
  span->flags = flags;
  span->stretch_ns =
      (is_in_call ? account->began_ns : account->counted_ns) - account->stretch_from_ns;
  account->current.count = account->activity != PFX_IN_CODE;
  move_share(&span->own, &account->current);
}

// As the thread leaves the trace.
__noinline int close_account(struct thread_state* state) {
  if (!state || !accounts_time() || state->hidden) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct time_account* account = existing_account(task);
  if (!account) return 0;
  count_until_now(account, task);
  cut_activity(account, PFX_SPAN_LAST);
  begin_span(state, 0, account->gate, account->began_ns, account->counted_ns);
  if (account->activity == PFX_IN_CALL) state->call.number = account->number;
  if (!send_span(state, account, VITAL)) count(&status.lost_events);
  account->counted_ns = 0;
  return 0;
}

SEC("hook/sched_switch")
int BPF_PROG(count_switch, bool preempted, struct task_struct* leaving) {
  if (!accounts_time() || !is_or_was_in_scope(leaving) || status.has_ended) return 0;
  struct time_account* account = existing_account(leaving);
  if (!account) return 0;
  if (!in_scope(leaving)) {  // should it return to its cgroup, it starts afresh
    __builtin_memset(account, 0, sizeof *account);
    return 0;
  }
  count_until_now(account, leaving);
  note_departure(account, leaving, preempted ? LEFT_RUNNABLE : departure_by_state(leaving),
                 queue_account_of(leaving).now_ns);
  return 0;
}
