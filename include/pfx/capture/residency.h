/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The sweep's questions about which pages are resident, and user space's answers.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

// A region is 64 blocks, whatever the size of a page.
enum { PFX_BLOCK_BYTES = 4096, PFX_REGION_BYTES = 64 * PFX_BLOCK_BYTES, PFX_REGION_BITS = 15 };

// A slot of a hash table. The sweep asks by filling in `start` and `tid`.
struct pfx_region {
  __u64 start;
  __u32 tid;  // in the tracer's pid namespace; 0 if the slot is free
  __u32 is_answered;
  __u64 blocks;  // bit N is set if block N is resident
};
