// struct nexthop_grp as it is from Linux 6.12, which gave its weight a second byte.
#pragma once

#include <linux/types.h>

struct weighted_hop {
  __u32 id;
  __u8 weight, weight_high;
  __u16 resvd2;
};
