/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The CPU time of a thread or process that is ending.
//
// The scheduler adds to a thread's total only at a tick or a switch, and a short process may meet
// neither. The rest is measured by the scheduler's clock, which BPF cannot read. So the offset of
// that clock is noted whenever a traced thread takes a CPU, when the run queue has just read it.
#pragma once

#include "preempt_count.h"
#include "thread_group.h"

// The monotonic clock less the run queue's; 0 until it is known.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} clock_offsets SEC(".maps");

static __always_inline __u64* own_clock_offset(void) {
  const __u32 only = 0;
  return bpf_map_lookup_elem(&clock_offsets, &only);
}

SEC("hook/sched_switch")
int BPF_PROG(time_switch, bool preempted, struct task_struct* leaving, struct task_struct* coming) {
  if (!is_or_was_in_scope(coming)) return 0;
  const struct rq* queue = run_queue_of(coming);
  __u64* offset = own_clock_offset();
  if (queue && offset) *offset = bpf_ktime_get_ns() - queue->clock;
  return 0;
}

__noinline __u64 own_thread_cpu_ns(void) {
  const struct task_struct* task = bpf_get_current_task_btf();
  const __u64 counted_ns = READ_ONCE(task->se.sum_exec_runtime);
  const struct rq* queue = run_queue_of(task);
  const __u64* offset = own_clock_offset();
  if (!queue || !offset || !*offset) return counted_ns;
  // `clock_task` leaves out the time that went to interrupts or to the hypervisor.
  const __u64 task_clock_ns = bpf_ktime_get_ns() - *offset - queue->clock + queue->clock_task;
  const __s64 uncounted_ns =
      task_clock_ns - ((const struct task_struct___scheduled*)task)->se.exec_start;
  // After a tick or a switch during these reads, they disagree, and the total is fresh.
  asm volatile("" ::: "memory");
  const __u64 recounted_ns = READ_ONCE(task->se.sum_exec_runtime);
  return recounted_ns == counted_ns && uncounted_ns > 0 ? counted_ns + uncounted_ns : recounted_ns;
}

struct cpu_walk {
  __u64 head;
  __u64 node;
  __u64 total_ns;
};

static long add_other_thread(__u32 index, struct cpu_walk* walk) {
  const struct list_head* node = (const void*)walk->node;
  walk->node = (__u64)BPF_CORE_READ(node, next);
  if (!walk->node || walk->node == walk->head) return true;
  const struct task_struct* thread =
      (const void*)walk->node - bpf_core_field_offset(struct task_struct, thread_node);
  // One that is being released may be in the group's total already.
  if ((__u64)thread != bpf_get_current_task() && BPF_CORE_READ(thread, exit_state) != EXIT_DEAD)
    walk->total_ns += BPF_CORE_READ(thread, se.sum_exec_runtime);
  return false;
}

// Of all the other threads that the current process has had, traced or not. One that is released
// meanwhile can be left out, but none is counted twice.
__noinline __u64 other_threads_cpu_ns(void) {
  const struct signal_struct* group = bpf_get_current_task_btf()->signal;
  const __u64 head = address_of(group) + bpf_core_field_offset(struct signal_struct, thread_head);
  struct cpu_walk walk = {head, head, group->sum_sched_runtime};
  if (group->nr_threads > 1) bpf_loop(MAX_WALKED_TASKS, add_other_thread, &walk, 0);
  return walk.total_ns;
}
