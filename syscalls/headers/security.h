// Landlock and LSM structs that are newer than the kernel's headers.
#include <linux/types.h>

struct landlock_ruleset {
  __u64 handled_access_fs, handled_access_net, scoped;
  __u64 quiet_access_fs, quiet_access_net, quiet_scoped;
};

struct landlock_port_rule {
  __u64 allowed_access, port;
};

struct lsm_context {
  __u64 id, flags, len, ctx_len;
};
