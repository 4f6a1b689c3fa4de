/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The time that capturing one call may take, from its entry to its exit. Most kernels cannot
// preempt a hook, so whatever else wants the CPU waits as long as the traced thread does.
//
// An ordinary call never reads the clock for this. Timing starts at a plan's 32nd step, at the
// call's third descriptor, or at the one after a deep path.
#pragma once

#include "pfx/capture/slices.h"
#include "state.h"

enum { STEPS_TO_A_SLICE = 32, UNTIMED_LABELS = 2 };

static __always_inline void reset_budget(struct thread_state* state) {
  state->budget = (struct call_budget){};
}

// Charges the slice that ends now, and starts the next. Returns the nanoseconds spent so far.
__noinline __u32 charge_slice(struct thread_state* state) {
  if (!state) return 0;
  struct call_budget* budget = &state->budget;
  const __u64 now_ns = bpf_ktime_get_ns();
  const __u8 preemptions = bpf_get_current_task_btf()->nivcsw;
  if (budget->slice_began_ns && preemptions == budget->preemptions) {
    budget->spent_ns += pfx_slice_charge(now_ns - budget->slice_began_ns, budget->path_steps);
  }
  budget->slice_began_ns = now_ns;
  budget->preemptions = preemptions;
  budget->path_steps = 0;
  budget->untimed_labels = UNTIMED_LABELS;
  return budget->spent_ns;
}

// The time that the syscall itself takes is not the tracer's.
static __always_inline void pause_budget(struct thread_state* state) {
  if (!state->budget.slice_began_ns) return;
  charge_slice(state);
  state->budget.slice_began_ns = 0;
}

static __always_inline bool cut_short(struct thread_state* state) {
  state->call.header.flags |= PFX_CALL_CUT_SHORT;
  return false;
}

// `step` counts from 0 in each run of a plan, so that even a spent call gets its first outputs.
static __always_inline bool may_take_step(struct thread_state* state, __u32 step) {
  if (step % STEPS_TO_A_SLICE != STEPS_TO_A_SLICE - 1) return true;
  const bool is_spent = charge_slice(state) > settings.call_budget_ns;
  return is_spent || step == PFX_MAX_STEPS - 1 ? cut_short(state) : true;
}

// Takes one of the labels that a call gets without a look at the clock.
static __always_inline bool label_is_untimed(struct thread_state* state) {
  struct call_budget* budget = &state->budget;
  if (budget->untimed_labels == UNTIMED_LABELS || budget->path_steps) return false;
  budget->untimed_labels++;
  return true;
}

// Labels stop halfway through the budget, which leaves time for the call's other arguments.
static __always_inline bool may_label(struct thread_state* state) {
  const __u32 label_budget_ns = settings.call_budget_ns / 2;
  if (label_is_untimed(state)) return true;
  if (state->budget.spent_ns > label_budget_ns || charge_slice(state) > label_budget_ns) {
    return cut_short(state);
  }
  return true;
}
