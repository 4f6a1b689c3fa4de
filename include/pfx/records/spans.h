/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Where a thread's wall time went. The rules at the top of wire.h apply.
//
// A SPAN record is a pfx_call that shows one thing that a thread did, with its stack: a call, a
// major fault, or its own code at a tick of the CPU's clock. Its SPAN item accounts for all the
// time since the thread's previous span, so the totals are exact however few spans there are.
//
// One without that item is for --blocked, and accounts for no time: its thread was running as the
// trace ended. If it has no stack either, its result may be the error that refused perf events.
#pragma once

#include "pfx/records/wire.h"

enum pfx_activity { PFX_IN_CODE = 0, PFX_IN_CALL = 1, PFX_IN_FAULT = 2, PFX_ACTIVITIES = 3 };

// The CPU's clock ticks 99 times a second, so that it does not keep step with a program's timers.
enum { PFX_SAMPLE_PERIOD_NS = 10101010 };
// A call that ends so long a stretch without one always has a span.
enum { PFX_SHORTEST_STALL_NS = 20000000 };

// The time of some calls, faults or code.
struct pfx_share {
  __u64 ns;
  __u64 asleep_ns;   // within `ns`
  __u64 runq_ns;     // within `ns`: ready to run, but without a CPU
  __u64 limited_ns;  // within `runq_ns`: its cgroup had used up its CPU limit
  __u64 count;       // of the calls or faults
};

enum pfx_span_flags {
  PFX_SPAN_SAMPLED = 1,  // it has no share of its own, but stands for some of the pooled time
  PFX_SPAN_OPEN = 2,     // seen from outside; the thread's next span accounts for this time again
  PFX_SPAN_LAST = 4,     // the thread or the trace has ended
};

// The shares and `stopped_ns` add up to the time that ends at the header's.
struct pfx_span {
  struct pfx_share own;
  struct pfx_share pooled[PFX_ACTIVITIES];  // of what was too short for a span of its own
  __u64 stopped_ns;                         // by a signal, a debugger or a freezer
  __u64 weight_ns;                          // how much of the pool a sampled span stands for
  __u64 stretch_ns;  // how long it had made no call: before this one, or else at the header's time
  __u64 step_ns;     // calls and faults that are shorter than this are pooled
  __u32 activity;
  __u32 flags;
  __u32 lost;               // spans that found no room since the previous one; their time is pooled
  __u32 limit_millicpus;    // what the cgroup behind `limited_ns` may use
  struct pfx_share sample;  // the sampled call or fault itself, which is within the pool
};
