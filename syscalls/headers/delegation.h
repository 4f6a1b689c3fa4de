// The kernel's struct delegation, which is newer than the oldest supported headers.
#pragma once

struct file_delegation {
  __u32 d_flags;
  __u16 d_type;
  __u16 padding;
};
