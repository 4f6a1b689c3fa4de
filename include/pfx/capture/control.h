/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// How user space sets up the BPF programs, and what it reads back besides records.
#pragma once

#include "pfx/capture/hooks.h"
#include "pfx/capture/lanes.h"
#include "pfx/capture/uring.h"
#include "pfx/records/wire.h"

#define PFX_MAX_ERRNO 4095

// The ids, in the kernel's BTF, of the structs that BPF reads with plain loads (bpf/direct.h).
struct pfx_type_ids {
  __u32 task_struct, file, dentry, inode, mount, vfsmount, socket, sock, sock_common, timespec64;
  __u32 io_kiocb;
};

// Fixed before the programs load, so that the verifier removes the code that a trace does not use.
// Those that every call reads come last, beside the first of `pfx_scope`.
struct pfx_settings {
  __u8 wanted_results[PFX_MAX_ERRNO + 1];  // by errno; 0 is success
  __u64 signals_with_stacks;               // signal N is bit N - 1
  struct pfx_type_ids type_ids;
  __u64 slower_than_ns;
  __u64 call_limit;
  struct pfx_pool_shape pool;
  __u32 call_budget_ns;  // see bpf/budget.h
  __u32 page_size;
  __u32 first_loss_mark;
  __u16 hooks_with_copies;  // bit N is the pfx_hook N
  __u8 hooks_are_preemptible;
  __u8 finds_tasks;  // the kernel has bpf_task_from_pid
  __u8 takes_last_samples;
  __u8 is_snapshot;
  __u8 explains_failures;
  __u8 only_exits;  // there is no entry hook
  __u8 stream;
  __u8 summarise;
  __u8 descriptors;
  __u8 socket_data;
  __u8 process_ids;
  __u8 exact_times;
  __u8 stacks;
  __u8 splits_time;
  __u8 accounts_time;
  __u8 command_lines;
  __u8 signals;
  __u8 notes_stop_signals;
  __u8 detach_on_exec;
  __u8 filter_results;
  __u8 reads_directly;
  __u8 reads_page_cache;
  __u8 io_uring;
};

// --slower-than, for BPF and user space alike. A call whose entry was not seen counts from when it
// was first noticed.
static inline int pfx_is_slow(__u64 entry_ns, __u64 now_ns, __u64 slower_than_ns) {
  return !slower_than_ns || now_ns >= entry_ns + slower_than_ns;
}

enum pfx_sweep_mode {
  PFX_SWEEP_MARK_TARGETS,
  PFX_SWEEP_ATTACH,
  PFX_SWEEP_BLOCKED,
  PFX_SWEEP_HEAL,
  PFX_SWEEP_RUNNING
};

struct pfx_status {
  __u64 lost_calls;
  __u64 lost_events;
  __u64 unsummarised_calls;
  __u64 orphaned_rows;    // left in the summary by threads that have ended, so far
  __u64 hidden_threads;   // in scope, but outside the tracer's pid namespace
  __u64 passed_calls;     // counted only under a call limit
  __u64 live_targets;     // processes and threads that are in scope by id
  __u64 sweep_before_ns;  // a sweep reports the calls that began before this
  __u64 coarse_ns;        // the time, as of the last drain
  __u64 saw_io_uring;     // whether a traced thread had a ring
  // io_uring operations that may end without a completion (bpf/uring_silent.h).
  __u64 awaited_operations;
  // By hook: the events that a later copy took, since the kernel had skipped the first.
  __u64 covered_events[PFX_HOOKS_END];
  __u64 skipped_faults;    // major ones of any process, for which no program ran
  __u64 follows_since_ns;  // -f traces the children that are born after this
  __u64 ended_ns;
  __u32 sweep_mode;
  __u32 last_serial;
  __u32 stack_plan;         // copies the registers and the stack, outside a call
  __u32 held_pid;           // a launched command, whose calls count from its execve on
  __u32 launched_pid;       // the same, until that execve has succeeded
  __u8 has_ended;           // the hooks report nothing more, though they may still be attached
  __u8 sweep_may_postpone;  // see bpf/residency.h
  __u8 sweep_has_postponed;
  // See bpf/last_samples.h.
  __u64 sampling_began_ns;
  __u8 sampling_ends;    // the sweep takes what it can get
  __u32 sampling_error;  // the errno with which the clock was refused
  __u32 owed_samples;    // not 0 if the last walk has left any
};

// Copying the summary's rows out, this many at a time.
#define PFX_LISTED_ROWS 4096
struct pfx_row_listing {
  __u32 number;  // a new one for each listing, and never 0
  __u32 only_orphaned;
  __u32 count;
};

// A busy summary row moves out of the hash map to here, where it takes no helper call to reach.
// Its copy in the map goes stale, and so loses to this one.
#define PFX_BUSY_ROWS 512
enum { PFX_ROW_FREE = 0, PFX_ROW_FILLING = 1, PFX_ROW_FIRST_OWNER = 2 };

struct pfx_busy_row {
  __u64 owner;  // a copy of `row` is good if this was the same owner before and after
  struct pfx_summary_row row;
};

enum pfx_rule_flags {
  PFX_RULE_SELECTED = 1,
  PFX_RULE_FORKS = 2,
  PFX_RULE_EXECS = 4,
  PFX_RULE_NEVER_RETURNS = 8,
  PFX_RULE_SOCKETCALL = 16,
  PFX_RULE_IPC = 32,
  // The number and gate at exit may belong to another call: exec and sigreturn rewrite them.
  PFX_RULE_AMBIGUOUS_EXIT = 64,
  // Calls that may map or unmap code.
  PFX_RULE_MMAP = 128,
  PFX_RULE_MPROTECT = 256,
  PFX_RULE_UNMAPS = 512,
  PFX_RULE_RETURNS_MAPPING = 1024,
  // In place of SELECTED: the call is passed over at entry, and taken up at its exit if it failed.
  // EINVAL does not count, since it says nothing of the file: readlink gives it for most. It does
  // count under `explains_failures`.
  PFX_RULE_IF_FAILED = 2048,
  PFX_RULE_ONLY_SOCKETS = 4096,  // dropped unless its first argument is one
};

// What to do with one syscall.
struct pfx_rule {
  __u16 entry_plan;
  __u16 exit_plan;
  __u16 flags;
  __u16 packed_arguments : 3;  // of a socketcall subcall
  __u16 first_test : 13;       // of --where; see expression.h
} __attribute__((aligned(8)));

// What a span copies of one syscall. Both run at its exit, and the first includes the stack.
struct pfx_span_plans {
  __u16 inputs;
  __u16 outputs;
};

// Each gate has this many rules: its numbers in order, then the special ranges.
enum {
  PFX_SUBCALLS = 32,
  PFX_SLOT_ARM_PRIVATE = 640,
  PFX_SLOT_SOCKETCALL = PFX_SLOT_ARM_PRIVATE + PFX_SUBCALLS,
  PFX_SLOT_IPC = PFX_SLOT_SOCKETCALL + PFX_SUBCALLS,
  PFX_SLOT_FAULT = PFX_SLOT_IPC + PFX_SUBCALLS,
  PFX_SLOT_UNKNOWN,
  PFX_SLOTS,
  PFX_ARM_PRIVATE_BASE = 0xf0000,
};

static inline __u32 pfx_slot(__u32 gate, __u32 number) {
  if (gate == PFX_GATE_X32) number -= PFX_X32_SYSCALL_BIT;
  if (number < PFX_SLOT_ARM_PRIVATE) return number;
  number -= PFX_ARM_PRIVATE_BASE;
  return number < PFX_SUBCALLS ? PFX_SLOT_ARM_PRIVATE + number : (__u32)PFX_SLOT_UNKNOWN;
}
