// struct smcd_diag_dmbinfo as it is from Linux 6.8, which doubled the width of its ids.
#pragma once

#include <linux/smc_diag.h>

struct shared_memory_link {
  struct smcd_diag_dmbinfo first;
  __aligned_u64 peer_gid_ext, my_gid_ext;
};
