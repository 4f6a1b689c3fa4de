/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The items that say how a call spent its time. The rules at the top of wire.h apply.
#pragma once

#include "pfx/records/wire.h"

enum pfx_wait_item_kind {
  // Both are at the exit of a call that left the CPU. A call without them ran throughout.
  PFX_ITEM_OFF_CPU = 9,        // pfx_off_cpu
  PFX_ITEM_KERNEL_STACK = 10,  // return addresses at its longest sleep, innermost first

  // At the entry of a call that was found asleep: 64 bits, the nanoseconds since the thread ran.
  PFX_ITEM_ASLEEP_FOR = 11,

  // Written by user space.
  PFX_ITEM_WAIT_IN = 66,  // replaces KERNEL_STACK: a function's name, padded with NULs
};

enum pfx_waker_kind { PFX_WAKER_UNKNOWN = 0, PFX_WAKER_THREAD = 1, PFX_WAKER_INTERRUPT = 2 };

// The end of a sleep.
struct pfx_wakeup {
  __u64 time_ns;
  __u32 kind;
  __u32 pid;  // both 0 for a thread outside the tracer's pid namespace
  __u32 tid;
  __u32 reserved;
  char comm[PFX_COMM_BYTES];
};

struct pfx_off_cpu {
  __u64 runq_ns;
  __u64 sleep_ns;
  __u64 io_ns;               // within sleep_ns
  struct pfx_wakeup wakeup;  // of the longest sleep
  __u64 resumed_ns;          // when the thread ran again after that
  __u64 incomplete;          // a switch was missed, so the times above are not to be trusted
};
