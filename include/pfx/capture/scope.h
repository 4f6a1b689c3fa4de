/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which tasks to trace, as the BPF programs are told.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define PFX_MAX_CGROUPS 16  // in each hierarchy
#define PFX_MAX_V1_HIERARCHIES 3
#define PFX_MAX_CGROUP_DEPTH 64
#define PFX_MAX_UIDS 16
#define PFX_MAX_NAME_MATCHERS 4
#define PFX_MAX_NAMED_TASKS 1024  // for one sweep; a power of 2
// With more live targets than this, a sweep walks all the tasks on the machine.
#define PFX_MAX_LISTED_TARGETS 64
#define PFX_LISTED_SLOTS 256
#define PFX_LISTED_THREAD 0x80000000U  // marks a listed id as that of one thread
#define PFX_NO_CONTROLLER 0xffffffff

struct pfx_cgroup_set {
  __u64 ids[PFX_MAX_CGROUPS];  // ascending
  __u32 count;
  __u32 hierarchy;   // of v1, as in /proc/PID/cgroup
  __u32 controller;  // of v1, as an index into css_set.subsys
  __u32 grows;       // the table of followed groups counts too
};

// That table holds the ids of groups that user space adds and removes during the trace. An id lies
// in one of a few slots in a row, so finding it takes no helper call. A free slot holds 0.
#define PFX_FOLLOWED_BITS 13
#define PFX_FOLLOWED_CHOICES 4
#define PFX_FOLLOWED_SLOTS ((1 << PFX_FOLLOWED_BITS) + PFX_FOLLOWED_CHOICES)

static inline __u64 pfx_first_followed_slot(__u64 id) {
  return id * 0x9e3779b97f4a7c15ULL >> (64 - PFX_FOLLOWED_BITS);
}

// Several globs, matched at once: each bit of a state says that one position in one glob has been
// reached. A glob has a bit for its start, then one for each element but '*'.
struct pfx_name_matcher {
  __u64 starts;
  __u64 ends;
  __u64 stars;         // positions that a '*' follows
  __u64 accepts[256];  // by byte: the positions that it may advance to
};

static inline __u64 pfx_name_step(const volatile struct pfx_name_matcher* matcher, __u64 state,
                                  __u8 byte) {
  return (state << 1 & matcher->accepts[byte]) | (state & matcher->stars);
}

struct pfx_scope {
  __u8 by_pid;
  __u8 by_tid;
  __u8 follow;
  __u8 all;
  __u8 open_ended;  // `all`, or any cgroup
  struct pfx_cgroup_set v2;
  struct pfx_cgroup_set v1[PFX_MAX_V1_HIERARCHIES];
  struct pfx_name_matcher names[PFX_MAX_NAME_MATCHERS];
  __u32 uids[PFX_MAX_UIDS];
  __u32 v1_count;
  __u32 name_count;
  __u32 uid_count;
  __u32 naming_hierarchy;  // whose ids the records carry; 0 is v2
  __u32 pid_namespace;     // the tracer's
};

enum pfx_target_flags {
  PFX_TARGET_PROCESS = 1,
  PFX_TARGET_THREAD = 2,
  PFX_TARGET_LAUNCHED = 4,
  PFX_TARGET_FOUND = 8,
  PFX_TARGET_SPARED = 16,    // not to be traced as a child
  PFX_TARGET_EXCLUDED = 32,  // from `all` and the cgroups
};

struct pfx_named_task {
  __u32 id;  // in the tracer's pid namespace
  __u32 flags;
};

// What the next sweep is to mark.
struct pfx_marking {
  struct pfx_named_task tasks[PFX_MAX_NAMED_TASKS];  // ascending, and padded with the largest id
  __u32 wants_children;                              // of the traced processes
  __u32 found_children;
};
