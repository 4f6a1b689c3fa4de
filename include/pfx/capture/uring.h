/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// How user space sets up the io_uring hooks.
#pragma once

#include "pfx/capture/control.h"
#include "pfx/records/uring.h"

// In flight at one time. One that finds no room is counted as lost.
#define PFX_MAX_OPERATIONS 65536

struct pfx_uring_rule {
  __u16 entry_plan;
  __u16 exit_plan;
  __u8 subcall;  // PFX_URING_UNKNOWN for an opcode without a description
  __u8 selected;
  __u8 sends_one_buffer;
  __u8 reserved;
};

struct pfx_uring_setup {
  __u32 secret;  // odd; it turns kernel addresses into the numbers that records carry
  __u32 reserved;
  struct pfx_uring_rule rules[PFX_GATES][PFX_URING_SUBCALLS];  // by subcall
};
