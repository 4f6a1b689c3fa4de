// The three sets of features that btrfs reports as an array.
#include <linux/btrfs.h>

struct supported_features {
  struct btrfs_ioctl_feature_flags supported, settable, clearable;
};
