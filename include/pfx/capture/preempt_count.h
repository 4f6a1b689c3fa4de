/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Where this kernel keeps its preemption count, as its BTF tells.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

struct pfx_preempt_count {
  // x86 keeps it in a per-CPU variable. Naming one takes CONFIG_KALLSYMS_ALL, so this is its
  // distance from the run queue, which is another. 0 if that is unknown.
  __s64 offset;
  __u32 is_wide;       // it has 64 bits
  __u32 hardirq_bits;  // those that mean a hardware interrupt; they have moved between versions
};
