/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Major page faults in a thread's account of its time. One within a call stays that call's time.
#pragma once

#include "faulted_file.h"
#include "samples.h"

static __always_inline struct time_account* account_outside_calls(
    const struct bpf_perf_event_data* event, struct task_struct* task) {
  if (!accounts_time() || !in_scope(task) || status.has_ended) return 0;
  struct time_account* account = existing_account(task);
  return account && runs_own_code(event, task, account) ? account : 0;
}

// Only its end tells whether a fault is a major one, so until then it counts as the thread's code.
SEC("event/page-faults")
int count_fault(struct bpf_perf_event_data* event) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct time_account* account = account_outside_calls(event, task);
  if (!account) return 0;
  count_until_now(account, task);
  begin_activity(account, PFX_IN_CODE);
  account->fault_address = event->address;
  account->fault_instruction = event->registers[INSTRUCTION_POINTER];
  return 0;
}

// Returns whether it has begun a span.
__noinline int end_counted_fault(struct time_account* account) {
  if (!account || !accounts_time()) return false;
  struct task_struct* task = bpf_get_current_task_btf();
  count_until_now(account, task);
  if (!end_activity(account, PFX_IN_FAULT, false)) return false;
  struct thread_state* state = state_for_span(task);
  if (!state) return withdraw_span(account);
  account->span.stretch_ns = account->counted_ns - account->stretch_from_ns;
  begin_span(state, PFX_CALL_INTERRUPTED, gate_of_code(task), account->began_ns,
             account->counted_ns);
  return true;
}

SEC("event/major-faults")
int count_major_fault(struct bpf_perf_event_data* event) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct time_account* account = account_outside_calls(event, task);
  if (!account || !end_counted_fault(account)) return 0;
  struct thread_state* state = existing_state(task);
  if (!state) return 0;
  capture_fault(state, event->address);
  run_plan(state, status.stack_plan, PFX_PHASE_ENTRY, 0);
  send_span(state, account, ORDINARY);
  return 0;
}
