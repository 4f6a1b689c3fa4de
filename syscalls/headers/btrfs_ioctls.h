// What btrfs takes and reports as plain arrays.
#include <linux/btrfs.h>

struct supported_features {
  struct btrfs_ioctl_feature_flags supported, settable, clearable;
};

struct feature_change {
  struct btrfs_ioctl_feature_flags mask, values;
};

// What a btrfs_data_container holds.
struct path_offset {
  __u64 offset;
};

struct found_inode {
  __u64 inum, offset, root;
};
