/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which tasks to trace, as the BPF programs are told.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define PFX_MAX_CGROUPS 16
#define PFX_MAX_CGROUP_DEPTH 64

struct pfx_scope {
  __u64 cgroup_ids[PFX_MAX_CGROUPS];
  __u32 cgroup_count;
  __u32 pid_namespace;  // the tracer's
  __u8 by_pid;
  __u8 by_tid;
  __u8 follow;
};

// The value of the `targets` map, whose key is an id in the tracer's pid namespace.
enum pfx_target_flags {
  PFX_TARGET_PROCESS = 1,
  PFX_TARGET_THREAD = 2,
  PFX_TARGET_LAUNCHED = 4,
  PFX_TARGET_FOUND = 8,
};
