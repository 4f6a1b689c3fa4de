/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The kernel's list of trace events, and the records that it gives to perf-style programs.
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct tracepoint {
  const char* name;
};
struct trace_event {
  int type;
};
struct trace_event_call {
  struct list_head list;
  struct tracepoint* tp;
  struct trace_event event;
};
struct perf_event {
  struct list_head owner_entry;
  struct trace_event_call* tp_event;
};
struct task_struct___owner {
  struct list_head perf_event_list;
};

struct trace_event_raw_sys_enter {
  long id;
};
struct trace_event_raw_sys_exit {
  long ret;
};
struct trace_event_raw_sched_process_fork {
  int child_pid;
};
struct trace_event_raw_sched_process_exec {
  int old_pid;
};
struct trace_event_raw_io_uring_submit_req {
  void* req;
};
struct trace_event_raw_io_uring_req_failed {
  void* req;
  __u8 opcode;
};
struct trace_event_raw_io_uring_create {
  void* ctx;
};
struct trace_event_raw_io_uring_fail_link {
  void* link;
};
struct trace_event_raw_io_uring_complete {
  void *ctx, *req;
  __u64 user_data;
  int res;
  __u32 cflags;
};
struct trace_event_raw_io_uring_cqe_overflow {
  void* ctx;
  __u64 user_data;
  int res;
  __u32 cflags;
};

#pragma clang attribute pop
