// What the kernel's headers lack for calls on files.
#pragma once

#include <linux/stat.h>

struct file_handle {
  __u32 handle_bytes;
  int handle_type;
  unsigned char f_handle[];
};
