/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The kernel's preemption count, which tells whether a hook can be preempted, and whether it runs
// in an interrupt.
#pragma once

#include "scheduler.h"
// The helpers need the kernel's types first.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "pfx/capture/preempt_count.h"

const volatile struct pfx_preempt_count preempt_count = {};

// The queue of the CPU that the task last ran on. Null without CONFIG_FAIR_GROUP_SCHED.
static __always_inline const struct rq* run_queue_of(const struct task_struct* task) {
  const struct task_struct___scheduled* scheduled = (const void*)task;
  if (!bpf_core_field_exists(scheduled->se.cfs_rq)) return 0;
  return scheduled->se.cfs_rq->rq;
}

// Returns whether it could be read. `value` must hold 0.
static __always_inline bool read_preempt_count(const struct task_struct* current, __u64* value) {
#if defined(__TARGET_ARCH_x86)
  const struct rq* queue = run_queue_of(current);
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof address, &queue);
  return preempt_count.offset && address &&
         !bpf_probe_read_kernel(value, preempt_count.is_wide ? 8 : 4,
                                (const void*)(address + preempt_count.offset));
#else
  *value = *(const volatile __u64*)&((const struct thread_info___counted*)current)->preempt_count;
  return true;
#endif
}
