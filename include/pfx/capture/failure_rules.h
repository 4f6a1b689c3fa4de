/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Tells BPF which arguments of each syscall explain its failure.
#pragma once

#include "pfx/capture/control.h"

enum pfx_failure_rule_flags {
  PFX_PATH_IS_SOCKET_ADDRESS = 1,  // the argument after it is its length
  PFX_WRITES_BUFFER = 2,           // as write does
  PFX_WRITES_VECTOR = 4,           // as writev does
  PFX_REPLACES_DESCRIPTOR = 8,     // as dup2 does
};

// Arguments are counted from 1, so that 0 means none.
struct pfx_failure_rule {
  __u8 paths[2];
  __u8 bases[2];
  __u8 changed_file;  // a descriptor
  __u8 flags;
  __u8 reserved[2];
};

struct pfx_failure_rules {
  struct pfx_failure_rule by_slot[PFX_GATES][PFX_SLOTS];
  __u64 most_output_bytes;  // of each write to stderr
};
