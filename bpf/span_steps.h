/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which calls and faults get a span: each that lasts a step, and a sample of the shorter ones.
//
// The short ones are laid end to end, and marks are set along them at random gaps of one to two
// steps. One that holds a mark is sent, so its chance is in proportion to its length.
#pragma once

#include "time_account.h"

// A step grows with the thread's time in the trace, so that short runs are sampled finely too.
enum { SHORTEST_STEP_NS = 250000, LONGEST_STEP_NS = 5000000, STEPS_IN_A_LIFE = 128 };
// Many threads together must not send many more spans than this, so all their steps are doubled.
enum { PACE_PERIOD_NS = 100000000, SPANS_OF_A_LANE = 100, MOST_DOUBLINGS = 8 };

// A race between two CPUs only makes it less exact.
static volatile struct {
  __u64 since_ns;
  __u64 spans;
  __u64 doublings;
} pace;

static __always_inline void keep_pace(__u64 now_ns) {
  const __u64 allowed = (__u64)settings.pool.lanes * SPANS_OF_A_LANE;
  const __s64 elapsed_ns = now_ns - pace.since_ns;
  const __u64 spans = ++pace.spans, doublings = pace.doublings;
  if (elapsed_ns < PACE_PERIOD_NS && spans <= allowed) return;
  if (elapsed_ns < PACE_PERIOD_NS) {
    pace.doublings = at_most(doublings + 1, MOST_DOUBLINGS);
  } else if (spans <= allowed / 3) {
    pace.doublings = doublings - at_most((__u64)elapsed_ns / PACE_PERIOD_NS, doublings);
  }
  pace.since_ns = now_ns;
  pace.spans = 0;
}

static __always_inline __u64 step_of(const struct time_account* account) {
  const __u64 step_ns =
      at_most((account->counted_ns - account->opened_ns) / STEPS_IN_A_LIFE, LONGEST_STEP_NS);
  return (step_ns > SHORTEST_STEP_NS ? step_ns : SHORTEST_STEP_NS) << pace.doublings % 64;
}

static __always_inline void set_next_mark(struct time_account* account, enum pfx_activity activity,
                                          __u64 step_ns) {
  account->gap_ns[activity] = step_ns + bpf_get_prandom_u32() % step_ns;
  account->due_ns[activity] += account->gap_ns[activity];
}

// Ends the call or fault that `current` holds. Returns whether it gets a span.
static __always_inline bool end_activity(struct time_account* account, enum pfx_activity activity,
                                         bool needs_span) {
  struct pfx_span* span = &account->span;
  const __u64 ns = account->current.ns, step_ns = step_of(account);
  account->current.count = 1;
  account->activity = PFX_IN_CODE;
  if (needs_span || ns >= step_ns) {
    move_share(&span->own, &account->current);
  } else {
    if (!account->gap_ns[activity]) set_next_mark(account, activity, step_ns);
    const bool holds_mark = (account->due_ns[activity] -= ns) <= 0;
    if (holds_mark) span->sample = account->current;
    move_share(&span->pooled[activity], &account->current);
    if (!holds_mark) return false;
    span->flags = PFX_SPAN_SAMPLED;
    span->weight_ns = account->gap_ns[activity];
    set_next_mark(account, activity, step_ns);
  }
  span->activity = activity;
  span->step_ns = step_ns;
  keep_pace(account->counted_ns);
  return true;
}
