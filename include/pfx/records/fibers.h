/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The goroutines, or the like, that --blocked finds as a trace ends. The rules of wire.h apply.
#pragma once

#include "pfx/records/wire.h"

#define PFX_NO_FRAME 0xffffffffU

struct pfx_fiber {
  __u64 id;
  __u64 waited_ns;  // a lower bound; 0 if unknown
};

enum pfx_fibers_flags {
  PFX_FIBERS_RUNTIMES_OWN = 1,
};

// Some fibers of one process that are alike; a large group takes several records. The header names
// one of the process's threads. Followed by `frames` 32-bit frame ids, innermost first, by `fibers`
// of pfx_fiber, and by two strings: their kind and their wait reason. Nothing is aligned.
struct pfx_fibers {
  struct pfx_header header;
  __u64 unlisted;    // how many more the process has, which no record holds
  __u32 created_by;  // a frame id, or PFX_NO_FRAME
  __u32 frames;
  __u32 fibers;
  __u32 reserved;
};
