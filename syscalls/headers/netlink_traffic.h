// These two may be sent without the padding that ends the kernel's structs.
#pragma once

#include <linux/types.h>

struct unpadded_tc_stats {
  __u64 bytes;
  __u32 packets, drops, overlimits, bps, pps, qlen, backlog;
} __attribute__((packed));

struct unpadded_basic_stats {
  __u64 bytes;
  __u32 packets;
} __attribute__((packed));
