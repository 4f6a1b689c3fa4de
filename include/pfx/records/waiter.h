/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What --blocked learns from /proc as a trace ends. The rules at the top of wire.h apply.
#pragma once

#include "pfx/records/waits.h"

// What the parties are to a waiter.
enum pfx_relation {
  PFX_RELATION_NONE = 0,
  PFX_RELATION_MUTEX_HOLDER = 1,
  PFX_RELATION_EXITED_HOLDER = 2,  // of a mutex; the party has only the id that the mutex holds
  PFX_RELATION_JOINED_THREAD = 3,
  PFX_RELATION_FILE_LOCK_HOLDER = 4,
  PFX_RELATION_OTHER_END = 5,
  PFX_RELATION_CHILD = 6,
  PFX_RELATIONS,
};

// A thread, or a process under its leader's id.
struct pfx_party {
  __u32 pid;
  __u32 tid;
  char comm[PFX_COMM_BYTES];
};

enum pfx_waiter_flags {
  PFX_WAITER_IN_CALL = 1,       // `number` and `first_argument` are set
  PFX_WAITER_OUTSIDE_CALL = 2,  // it sleeps in a page fault or the like
  PFX_WAITER_DEADLOCKED = 4,
  PFX_WAITER_UNACCEPTED = 8,  // the parties have yet to accept its connection
  PFX_WAITER_SAMPLED = 16,    // it has a SPAN if it was running as the trace ended
};

// Followed by items, up to the record's length: CALL_NAME, WAIT_IN, WATCHED and PARTY.
struct pfx_waiter {
  struct pfx_header header;
  char comm[PFX_COMM_BYTES];
  __u64 first_argument;
  __u32 number;
  __u32 next_in_cycle;  // a thread's id; 0 unless this is on the cycle that shows its deadlock
  __u32 unlisted_parties;
  __u32 unlisted_descriptors;
  __u8 state;  // the letter that ps shows
  __u8 relation;
  __u8 reserved[6];
};
