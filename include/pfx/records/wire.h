/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The record stream: what BPF writes, what user space adds to it, and what a recording stores.
//
// Little-endian, and the same on every host. Old recordings must stay readable, so:
// - A reader skips the types and item kinds that it does not know.
// - A struct that is "followed by" something never changes its size, because a reader finds what
//   follows at its sizeof. More about a call or a signal goes in a new kind of item.
// - Any other struct may grow at its end. Readers see zeros in the fields that an old record lacks.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "pfx/records/numbers.h"

// How a call entered the kernel.
enum pfx_gate { PFX_GATE_NATIVE = 0, PFX_GATE_COMPAT = 1, PFX_GATE_X32 = 2, PFX_GATES = 3 };

#define PFX_X32_SYSCALL_BIT 0x40000000U
#define PFX_COMM_BYTES 16
#define PFX_SIGINFO_BYTES 48

struct pfx_header {
  __u32 length;  // of the whole record; a multiple of 8
  __u8 type;
  __u8 gate;
  __u16 flags;  // by type
  __u32 pid;    // both as the tracer's pid namespace sees them
  __u32 tid;
  __u32 generation;  // changes at each exec
  __u32 sequence;    // of the thread's latest call
  __u64 time_ns;     // the kernel's monotonic clock
};

enum pfx_call_flags {
  PFX_CALL_ENTRY_UNSEEN = 1,  // began before the attach, or was refused by seccomp
  PFX_CALL_NO_RETURN = 2,     // the thread died in it
  PFX_CALL_SWEPT = 4,         // read from outside the thread; such PARTs serve only the ENTRY
  PFX_CALL_OF_SIGNAL = 8,     // a PART with the stack for the thread's next SIGNAL; not recorded
  PFX_CALL_FOUND_PROGRAM =
      16,                     // an exec that read its file; set only where descriptors are labelled
  PFX_CALL_OF_SPAN = 32,      // a SPAN, or a PART for the thread's next one; those are not recorded
  PFX_CALL_INTERRUPTED = 64,  // its stack is not from a syscall, but from any instruction
  PFX_CALL_CUT_SHORT = 128,   // capturing all of it would have taken too long
};

// Followed by items, up to the record's length.
struct pfx_call {
  struct pfx_header header;
  __u64 args[6];  // registers, zero-extended on a 32-bit gate
  __s64 result;   // sign-extended on a 32-bit gate
  __u64 entry_ns;
  __u32 number;   // as passed, x32 bit included
  __u32 subcall;  // the selector of socketcall or ipc, else 0; args are then the inner call's
  __u32 lost;     // calls that this thread has lost so far
  // Changes with each call that any thread loses, and from one trace to the next. `lost` comes too
  // late for those who follow a socket that threads share. 0 unless their data is copied.
  __u32 loss_mark;
};

// The number under which a DESCRIPTOR item gives a root folder that is not the tracer's.
enum { PFX_ROOT_DESCRIPTOR = -0x7fffffff };

enum pfx_phase { PFX_PHASE_ENTRY = 0, PFX_PHASE_EXIT = 1 };

// Followed by `length` bytes, padded to a multiple of 8.
struct pfx_item {
  __u64 address;
  __u32 length;
  __u8 kind;
  __u8 phase;
  __u8 continues;  // its bytes extend the item before it
  __u8 late;       // an input that could be read only after the call had begun
};

enum pfx_thread_flags {
  PFX_THREAD_FORKED = 1,        // made by the traced thread `related_tid`
  PFX_THREAD_PRESENT = 2,       // was there at the attach
  PFX_THREAD_ROWS_PENDING = 4,  // EXEC: as PFX_EXIT_ROWS_PENDING, of the rows under its old id
};

struct pfx_thread {
  struct pfx_header header;
  __u64 start_ns;  // with the tid, tells a thread from a later namesake
  __u64 cgroup_id;
  __u64 exe_inode;
  __u32 related_tid;  // THREAD: who forked it; EXEC: its tid before the exec
  __u32 related_pid;
  __u32 inner_pid;  // as its own pid namespace sees them
  __u32 inner_tid;
  __u32 pid_namespace;  // inode number
  __u32 uid;
  char comm[PFX_COMM_BYTES];
  __u32 parent_pid;      // the kernel's, which need not have forked it; 0 if out of sight
  __u32 has_parent_pid;  // older recordings lack it
};

enum pfx_exit_flags {
  PFX_EXIT_LAST_THREAD = 1,
  PFX_EXIT_SUPERSEDED = 2,    // a leader, replaced by another thread's exec
  PFX_EXIT_DETACHED = 4,      // left the trace alive
  PFX_EXIT_ROWS_PENDING = 8,  // some of its summary rows found no room, and come later
};

struct pfx_exit {
  struct pfx_header header;
  __u32 status;          // as wait() reports it
  __u32 lost;            // as in pfx_call
  __u64 cpu_ns;          // of the thread; at least 1
  __u64 process_cpu_ns;  // with the last thread: of all, those that were never traced too
};

enum pfx_signal_flags {
  PFX_SIGNAL_UNDELIVERED = 1,  // ignored or fatal, so seen only as it was sent
  PFX_SIGNAL_DURING_CALL = 2,  // belongs after the call numbered `sequence`
  PFX_SIGNAL_STOPS = 4,
  PFX_SIGNAL_HAS_STACK = 8,
  PFX_SIGNAL_ONLY_STOP = 16,  // stopped by a signal that another thread took, or before the attach
  PFX_SIGNAL_PASSED_ON = 32,  // `sequence` is unknown; it belongs after any call in progress
};

// Followed by items, up to the record's length.
struct pfx_signal {
  struct pfx_header header;
  __u64 instruction_pointer;
  __u8 info[PFX_SIGINFO_BYTES];  // the start of a siginfo_t, in the host's layout
};

// Latency buckets: four to each doubling, from 64 ns; the first and last are open-ended.
#define PFX_LATENCY_BUCKETS 128
#define PFX_LATENCY_FIRST_SHIFT 6

static inline __u32 pfx_latency_bucket(__u64 ns) {
  if (ns < (1ULL << PFX_LATENCY_FIRST_SHIFT)) return 0;
  if (ns >> (PFX_LATENCY_FIRST_SHIFT + PFX_LATENCY_BUCKETS / 4)) return PFX_LATENCY_BUCKETS - 1;
  __u32 top_bit = 0;  // BPF has no instruction that counts leading zeros
  for (__u32 step = 32; step; step /= 2) top_bit += (ns >> (top_bit + step)) ? step : 0;
  return (top_bit - PFX_LATENCY_FIRST_SHIFT) * 4 + (__u32)((ns >> (top_bit - 2)) & 3);
}

// Totals of one thread's calls to one syscall with one outcome. A row may be sent many times,
// and in any order: of the copies with the same key and gate, the one with most calls counts.
struct pfx_summary_key {
  __u32 serial;  // a thread takes a new one when its id or its cgroup changes
  __u32 number;
  __u16 error;  // 0 for success
  __u8 subcall;
  __u8 gate;
};

enum pfx_row_flags {
  PFX_ROW_ORPHANED = 1,  // its thread has ended, and the ring had no room for it
};

struct pfx_summary_row {
  struct pfx_header header;
  struct pfx_summary_key key;
  struct pfx_summary_key next;  // the kernel's own chain of a thread's rows
  __u64 thread_start_ns;
  __u64 cgroup_id;
  char comm[PFX_COMM_BYTES];
  __u64 calls;
  __u64 untimed_calls;  // among `calls`: their entry was not seen, so they have no duration
  __u64 total_ns;
  __u64 min_ns;
  __u64 max_ns;
  __u64 squares_low;  // the 128-bit sum of squared durations
  __u64 squares_high;
  __u32 latency[PFX_LATENCY_BUCKETS];
};

enum pfx_start_flags {
  PFX_START_LAUNCHED = 1,        // the tracer started the command, which is `pid`
  PFX_START_FOLLOWS = 2,         // -f, or a target that is a set of processes
  PFX_START_KERNEL_SUMMARY = 4,  // SUMMARY_ROW records cover every call
  PFX_START_OPEN_ENDED = 8,      // the target is a set that other processes may join
};

struct pfx_start {
  struct pfx_header header;
  __s64 realtime_offset_ns;  // added to a record's time, gives Unix time
  __s32 utc_offset_s;
  __u16 host_machine;  // e_machine
  __u16 reserved;
  __u32 pid_namespace;  // the tracer's
  __u32 page_size;
};

// The offsets of pfx_start have changed: the clock was set, the machine slept, or summer time
// began.
struct pfx_clock {
  struct pfx_header header;
  __u64 since_ns;
  __s64 realtime_offset_ns;
  __s32 utc_offset_s;
  __u32 reserved;
};

enum pfx_identity_source { PFX_SOURCE_EXE = 0, PFX_SOURCE_MAPS = 1, PFX_SOURCE_DEFAULT = 2 };

struct pfx_identity {
  struct pfx_header header;
  __u32 e_flags;
  __u16 e_machine;
  __u8 elf_class;
  __u8 byte_order;
  __u8 source;
  __u8 reserved[7];
};

// Followed by the name, padded with at least one NUL.
struct pfx_name {
  struct pfx_header header;
  __u64 key;
};

enum pfx_end_flags {
  PFX_END_LOSS_INEXACT = 1,        // the kernel skipped hooks, so more calls may be missing
  PFX_END_LACKED_PERF_EVENTS = 2,  // which would have kept it from that
  PFX_END_LACKED_PRIORITY = 4,     // the thread that drains the buffer was refused it
  PFX_END_SAW_URING = 0x4000,      // a traced thread had an io_uring
};

struct pfx_end {
  struct pfx_header header;
  __u64 lost_calls;          // in all, those marked earlier included
  __u64 lost_events;         // fork, exec, exit and signal records
  __u64 unsummarised_calls;  // found no room in the kernel's summary
  __u64 skipped_events;      // of any process, for which no hook ran; older recordings lack it
  __u64 hidden_threads;      // in scope, but outside the tracer's pid namespace; likewise
  __u64 undecided_calls;     // left out of a recording, since its filter could not tell; likewise
};
