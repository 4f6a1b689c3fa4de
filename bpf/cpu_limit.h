/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// How much of a wait for a CPU was due to a cgroup's CPU limit, in either version of cgroups.
//
// A group that has used up its quota stands still until a timer refills that. The group's total of
// such time says whether it happened, and the timer whether it was during this wait.
#pragma once

#include "scheduler.h"
#include "state.h"

enum { DEEPEST_CPU_GROUP = 16 };

// Over the task's group and those above it.
struct cpu_limit {
  __u64 throttled_ns;
  __u64 refilled_ns;  // the latest time
  __u64 millicpus;    // the tightest limit
};

// Returns the group's parent.
__noinline __u64 add_cpu_limit(struct cpu_limit* limit, __u64 address) {
  const struct task_group* group = (const void*)address;
  if (!limit || !bpf_core_field_exists(group->cfs_bandwidth.quota)) return 0;
  const __u64 throttled_ns = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
  const __u64 period_ns = throttled_ns ? BPF_CORE_READ(group, cfs_bandwidth.period) : 0;
  if (period_ns) {
    const __u64 quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota);
    const __u64 due_ns = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires);
    const __u64 millicpus = quota_ns * 1000 / period_ns;
    limit->throttled_ns += throttled_ns;
    if (due_ns - period_ns > limit->refilled_ns) limit->refilled_ns = due_ns - period_ns;
    if (!limit->millicpus || millicpus < limit->millicpus) limit->millicpus = millicpus;
  }
  return (__u64)BPF_CORE_READ(group, parent);
}

static __always_inline void read_cpu_limit(struct cpu_limit* limit, __u64 task_address) {
  const struct task_struct___scheduled* task = (const void*)task_address;
  *limit = (struct cpu_limit){};
  if (!bpf_core_field_exists(task->sched_task_group)) return;
  __u64 group = (__u64)BPF_CORE_READ(task, sched_task_group);
  for (__u64 depth = 0; group && depth < DEEPEST_CPU_GROUP; depth++)
    group = add_cpu_limit(limit, group);
}

// Of a wait that ended at `end_ns`. `limit` is as of the thread's previous wait, and is updated.
__noinline __u64 limited_part(struct cpu_limit* limit, __u64 task_address, __u64 wait_ns,
                              __u64 end_ns) {
  if (!limit) return 0;
  const __u64 before_ns = limit->throttled_ns;
  read_cpu_limit(limit, task_address);
  const __u64 after_refill_ns = end_ns > limit->refilled_ns ? end_ns - limit->refilled_ns : 0;
  if (limit->throttled_ns <= before_ns || after_refill_ns >= wait_ns) return 0;
  const __u64 throttled_ns = limit->throttled_ns - before_ns;
  return throttled_ns < wait_ns - after_refill_ns ? throttled_ns : wait_ns - after_refill_ns;
}

// For a task that still waits.
static __always_inline bool is_throttled(const struct task_struct* task) {
  const struct task_struct___scheduled* scheduled = (const void*)task;
  return bpf_core_field_exists(scheduled->se.cfs_rq->throttle_count) &&
         scheduled->se.cfs_rq->throttle_count > 0;
}
