// Scheduling structs that the kernel's headers lack, or have in an older form.
#pragma once

struct scheduling_priority {
  int sched_priority;
};

struct scheduling_attributes {
  __u32 size;
  __u32 sched_policy;
  __u64 sched_flags;
  __s32 sched_nice;
  __u32 sched_priority;
  __u64 sched_runtime;
  __u64 sched_deadline;
  __u64 sched_period;
  __u32 sched_util_min;
  __u32 sched_util_max;
};

struct __attribute__((packed)) rseq_area {
  __u32 cpu_id_start;
  __u32 cpu_id;
  __u64 rseq_cs;
  __u32 flags;
  __u32 node_id;
  __u32 mm_cid;
  struct rseq_slice {
    __u8 request;
    __u8 granted;
    __u16 reserved;
  } slice_ctrl;
  __u8 reserved;
};
