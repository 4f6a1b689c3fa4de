/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What bpf/census.bpf.c tells of each thread and descriptor. Kernel addresses serve as identities,
// and never leave the tracer.
#pragma once

#include "pfx/records/wire.h"

enum pfx_channel_kind {
  PFX_CHANNEL_NONE = 0,
  PFX_CHANNEL_PIPE,
  PFX_CHANNEL_FIFO,
  PFX_CHANNEL_UNIX,
  PFX_CHANNEL_INET,
  PFX_CHANNEL_TERMINAL,
};

// One end of something that has two.
struct pfx_channel {
  __u64 id;    // the same for both ends of a pipe. An INET socket has its inode number
  __u64 peer;  // the other end's id, or 0. Only the addresses tell that of an INET socket
  __u8 kind;
  __u8 reads;
  __u8 writes;
  __u8 is_unaccepted;  // `peer` is the socket that listens
  __u32 reserved;
};

// A descriptor of a channel, or of a file that has been locked.
struct pfx_census_descriptor {
  struct pfx_channel channel;
  __u64 table;  // of descriptors
  __u64 file;   // the open file description, which dup and fork share
  __u64 inode;
  __u64 inode_number;
  __u64 references;  // to `file`: by descriptors, calls, mappings, messages in flight, and so on
  __u32 pid;
  __u32 tid;
  __s32 fd;
  __u32 pipe_readers;  // open file descriptions
  __u32 pipe_writers;
  __u32 may_be_locked;
};

enum { PFX_SAVED_REGISTERS = 12 };

struct pfx_census_thread {
  struct pfx_channel sleeps_on;                // `reads` or `writes` says for which of them
  __u64 saved_registers[PFX_SAVED_REGISTERS];  // they include those that a callee must preserve
  __u64 memory;
  __u64 table;
  __u64 exit_word;  // the address that the kernel clears and wakes when the thread ends
  __u32 pid;
  __u32 tid;
  __u32 inner_tid;  // as its own pid namespace sees it
  __u8 is_in_inner_namespace;
  __u8 is_in_compat_call;
  __u8 shares_table;
  __u8 has_robust_list;
  __u8 has_alarm;  // of alarm() or setitimer(ITIMER_REAL)
  __u8 has_io_uring;
  __u8 has_tracees;
  __u8 adopts_orphans;
  __u8 ends_with_sigchld;
  __u8 reserved[3];
};
