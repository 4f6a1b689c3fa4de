/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The inode that an overlayfs inode stands for, which alone holds its ACL and the text of its link.
//
// overlayfs is usually a module, whose types are out of reach. Its own inode holds the generic one,
// then the upper dentry, and then the lower one or, from Linux 6.5, a list that begins with it. So
// each is tried, and believed only if it leads to an inode just like this one.
#pragma once

#include "causes.h"
#include "socket_state.h"

enum { OVERLAYFS_SUPER_MAGIC = 0x794c7630 };

static __always_inline __u64 look_alike(__u64 inode, __u64 dentry) {
  const __u64 other = WORD_OF(dentry, dentry, d_inode);
  const bool is_alike =
      other && WORD_OF(inode, other, i_sb) != WORD_OF(inode, inode, i_sb) &&
      (__u16)WORD_OF(inode, other, i_mode) == (__u16)WORD_OF(inode, inode, i_mode) &&
      (__u32)WORD_OF(inode___checked, other, i_uid) ==
          (__u32)WORD_OF(inode___checked, inode, i_uid) &&
      WORD_OF(inode___6_1, other, i_size) == WORD_OF(inode___6_1, inode, i_size);
  return is_alike ? other : 0;
}

// Returns `inode` itself if it is not on overlayfs, or if the other cannot be found.
__noinline __u64 underlying_inode(__u64 inode) {
  if (!explains_failures()) return 0;
  if (WORD_OF(super_block, WORD_OF(inode, inode, i_sb), s_magic) != OVERLAYFS_SUPER_MAGIC)
    return inode;
  const __u64* after = (const void*)inode + bpf_core_type_size(struct inode);
  const __u64 upper = kernel_word(after);
  if (upper) return look_alike(inode, upper) ?: inode;
  const __u64* list = (const void*)kernel_word(after + 1);
  return look_alike(inode, kernel_word(list + 2)) ?: look_alike(inode, kernel_word(after + 2)) ?: inode;
}
