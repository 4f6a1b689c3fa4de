/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Takes the stack of a thread that runs its own code, at a tick of the CPU's clock.
#pragma once

#include "spans.h"

// This runs in an interrupt, so it must keep out of a thread that may be in one of the other hooks.
// A thread that entered the kernel without a call, as at a page fault, is in none.
static __always_inline bool runs_own_code(const struct bpf_perf_event_data* event,
                                          struct task_struct* task,
                                          const struct time_account* account) {
  return !interrupted_kernel(event) ||
         (number_in(user_registers(task)) == NO_SYSCALL && account->activity != PFX_IN_CALL);
}

// A sample now would count the fault's sleep as the code's, and so part it from its file.
static __always_inline bool has_slept_in_fault(const struct bpf_perf_event_data* event,
                                               struct task_struct* task,
                                               const struct time_account* account) {
  return interrupted_kernel(event) && (account->departure || account->current.asleep_ns) &&
         instruction_pointer(user_registers(task)) == account->fault_instruction;
}

// Returns whether it has begun a span.
__noinline int count_sample(void) {
  if (!accounts_time()) return false;
  struct task_struct* task = bpf_get_current_task_btf();
  struct time_account* account = existing_account(task);
  // Joined with the next test, clang 19 makes code that the verifier of Linux 6.1 cannot follow.
  if (!account) return false;
  struct thread_state* state = state_for_span(task);
  if (!state) return false;
  count_until_now(account, task);
  begin_activity(account, PFX_IN_CODE);
  account->span.activity = PFX_IN_CODE;
  account->span.flags = PFX_SPAN_SAMPLED;
  account->span.weight_ns = PFX_SAMPLE_PERIOD_NS;
  account->span.stretch_ns = account->counted_ns - account->stretch_from_ns;
  begin_span(state, PFX_CALL_INTERRUPTED, gate_of(task, 0), account->counted_ns,
             account->counted_ns);
  return true;
}

SEC("event/cpu-clock")
int on_sample(struct bpf_perf_event_data* event) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!accounts_time() || !in_scope(task) || status.has_ended) return 0;
  if (task->flags & PF_EXITING || is_kernel_worker(task) || task->tgid == status.held_pid) return 0;
  struct time_account* account = account_of(task);
  if (!account || !runs_own_code(event, task, account)) return 0;
  if (has_slept_in_fault(event, task, account) || !count_sample()) return 0;
  struct thread_state* state = existing_state(task);
  if (!state) return 0;
  run_plan(state, status.stack_plan, PFX_PHASE_ENTRY, 0);
  send_span(state, account, ORDINARY);
  return 0;
}
