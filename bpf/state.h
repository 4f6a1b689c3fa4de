/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What every part of the BPF code shares: the settings, and a thread's state.
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "pfx/capture/control.h"
#include "pfx/capture/residency.h"
#include "pfx/capture/scope.h"
#include "pfx/capture/stop_signals.h"
#include "pfx/plan/plan.h"
#include "pfx/records/wire.h"

const volatile struct pfx_settings settings = {};
// What user space reaches. It comes first, so that it lies alike in both objects.
//
// All of it is mapped memory, because the kernel skips every perf-style hook on a CPU while a
// thread is preempted there in the syscall that reads or writes a map.
struct pfx_status status = {};
struct pfx_rule rules[PFX_GATES][PFX_SLOTS] = {};
struct pfx_op ops[PFX_MAX_OPS] = {};
struct pfx_busy_row busy_rows[PFX_BUSY_ROWS] = {};
struct pfx_pool pool;
struct pfx_marking marking = {};
struct pfx_row_listing row_listing = {};
// The live targets, for sweeps that visit no other task. A slot holds an id of the initial pid
// namespace above one of the tracer's, or else 0.
__u64 listed_targets[PFX_LISTED_SLOTS] = {};
struct pfx_signalled stop_signals[PFX_SIGNALLED_PROCESSES] = {};
struct pfx_region regions[1 << PFX_REGION_BITS] = {};
struct pfx_uring_setup uring_setup = {};
struct pfx_span_plans span_plans[PFX_GATES][PFX_SLOTS] = {};
bool selection_is_live = false;  // once the tracer has excluded itself

static __always_inline bool copies_stacks(void) { return IS_FULL_OBJECT && settings.stacks; }
static __always_inline bool sees_only_exits(void) { return IS_FULL_OBJECT && settings.only_exits; }
static __always_inline bool labels_descriptors(void) {
  return IS_FULL_OBJECT && settings.descriptors;
}
static __always_inline bool copies_socket_data(void) {
  return labels_descriptors() && settings.socket_data;
}
static __always_inline bool explains_failures(void) {
  return IS_FULL_OBJECT && settings.explains_failures;
}

#define READ_ONCE(x) (*(const volatile typeof(x)*)&(x))
// Hides a value from the optimiser, which would otherwise check one copy and use another.
#define KEEP(x) asm volatile("" : "+r"(x))

// The verifier cannot relate an offset to a length, so the buffer allows the largest of both.
// Together they keep a thread's state in one 2 KiB allocation.
enum { ITEMS_FLUSH_LEVEL = 320, CHUNK_BYTES = 1024 };
enum { ITEMS_BYTES = ITEMS_FLUSH_LEVEL + sizeof(struct pfx_item) + CHUNK_BYTES + 8 };

// How far a path has been followed.
struct path_walk {
  __u64 dentry;
  __u64 mount;  // 0 to stay within the file system
};

// See awaited.h.
struct wait_choice {
  __u64 file;  // 0 for none
  __u8 rank;
  __u8 files;  // that have been considered
  bool is_final;
};

// See budget.h.
struct call_budget {
  __u64 slice_began_ns;  // 0 while the call is not being timed
  __u32 spent_ns;
  __u8 preemptions;  // the thread's count of them, when the slice began
  __u8 untimed_labels;
  __u16 path_steps;  // in this slice, beyond the first few of each path
};

enum { NOT_DROPPED, DROPPED_FOR_ROOM, DROPPED_BY_FILTER };

// Only the thread itself builds records here, so being preempted corrupts nothing.
struct thread_state {
  __u64 task_address;  // global functions take no task pointers before Linux 6.8
  __u64 comm[2];       // as last reported, like `cgroups`
  __u64 cgroups;
  __u64 cgroup_id;
  __u64 start_ns;
  __u64 noticed_ns;     // when the sweep announced a call whose entry was not seen
  __u64 signal_frames;  // see signal_frames.h
  struct pfx_summary_key newest_row;
  __u32 serial;
  __u32 announced;  // the sequence number of the last call sent as an ENTRY
  __u32 summary_rows;
  __u32 tid_before_exec;  // for an EXEC record that is `unsent`
  struct pfx_rule rule;
  __u32 discards;  // calls whose items were gathered and then dropped
  __u8 unsent;     // the type of a THREAD or EXEC record that found no room, or 0
  bool described;
  bool hidden;
  bool in_call;
  bool needs_exact_times;  // for its runtime, even if the trace shows none
  bool stdout_is_stderr;   // see error_output.h
  __u8 passage;            // see failure_facts.h

  // The interpreter.
  struct call_budget budget;
  bool faulted;    // some input could not be read
  bool rereading;  // the entry plan is running for a second time
  __u8 dropped;    // why no more of this call is copied or sent, or NOT_DROPPED
  __u8 phase;
  bool copy_continues;
  bool copied_stack;  // in this run of a plan
  __u32 next_op;
  __u32 copy_left;
  __u32 items_used;
  __u64 copy_address;
  union {
    struct path_walk walk;       // of a descriptor
    struct wait_choice awaited;  // until it is labelled
  };
  __u32 walk_length;  // of the item that is open for a descriptor
  __s32 walk_fd;
  __u32 reads;  // see exec_failure.h; 1 more than the count, or 0 if it was never taken
  // Of an io_uring operation: its first argument is no descriptor, but a slot that held this file.
  bool has_fixed_file;
  __u64 fixed_file;

  struct pfx_call call;
  __u8 items[ITEMS_BYTES];
  __u64 registers[PFX_REGISTERS];
};

// The time that a call is stamped with. Reading the clock is the dearest step of a call, so a trace
// that shows no times makes do with the one that user space leaves here.
static __always_inline __u64 call_time(const struct thread_state* state) {
  const bool exact = settings.exact_times || (copies_stacks() && state->needs_exact_times);
  return exact ? bpf_ktime_get_ns() : READ_ONCE(status.coarse_ns);
}

static __always_inline void count(__u64* counter) { __sync_fetch_and_add(counter, 1); }

// A kernel pointer as a plain number.
static __always_inline __u64 address_of(const void* pointer) {
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof address, &pointer);
  return address;
}

// A callback must visibly return 0 or 1; newer compilers assume that a step does, and only flip it.
static __always_inline long is_zero(int result) {
  KEEP(result);
  long verdict = 1;
  if (result) {
    verdict = 0;
    KEEP(verdict);
  }
  return verdict;
}
