// The kernel's xattr_args and file_attr, which are newer than the oldest supported headers.
#pragma once

struct xattr_arguments {
  __aligned_u64 value;
  __u32 size;
  __u32 flags;
};

struct file_attributes {
  __u64 fa_xflags;
  __u32 fa_extsize;
  __u32 fa_nextents;
  __u32 fa_projid;
  __u32 fa_cowextsize;
};
