// What udev puts before the properties of a device event that it passes on.
#pragma once

#include <linux/types.h>

struct udev_header {
  char prefix[8];
  __be32 magic;
  __u32 header_size, properties_off, properties_len;
  __be32 filter_subsystem_hash, filter_devtype_hash, filter_tag_bloom_hi, filter_tag_bloom_lo;
};
