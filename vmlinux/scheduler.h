/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The scheduler's types, as in vmlinux.h. CO-RE ignores the part of a name from "___" on.
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rq {
  __u64 clock;
  __u64 clock_task;
};
struct cfs_rq {
  struct rq* rq;
  int throttle_count;
};
struct hrtimer {
  __s64 _softexpires;
};
struct cfs_bandwidth {
  __s64 period;
  __u64 quota;
  struct hrtimer period_timer;
  __u64 throttled_time;
};
struct task_group {
  struct task_group* parent;
  struct cfs_bandwidth cfs_bandwidth;
};
struct sched_entity___queued {
  __u64 exec_start;
  struct cfs_rq* cfs_rq;
};
struct sched_info {
  __u64 run_delay;
  __u64 last_arrival;
  __u64 last_queued;
};
struct task_struct___scheduled {
  struct sched_info sched_info;
  struct sched_entity___queued se;
  struct task_group* sched_task_group;
};
struct thread_info___counted {
  __u64 preempt_count;
};

#pragma clang attribute pop
