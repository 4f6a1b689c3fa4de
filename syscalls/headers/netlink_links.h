// struct rtnl_link_ifmap, which may be sent without the padding that ends it.
#pragma once

#include <linux/types.h>

struct unpadded_ifmap {
  __u64 mem_start, mem_end, base_addr;
  __u16 irq;
  __u8 dma, port;
} __attribute__((packed));
