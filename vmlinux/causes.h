/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What explains a failure, as in vmlinux.h. CO-RE ignores the part of a name from "___" on.
#pragma once

#include "process_ids.h"

enum { MNT_NOEXEC = 0x04, MNT_READONLY = 0x40, SB_RDONLY = 1 };
enum { ACL_NOT_CACHED = -1 };
enum { RLIMIT_NOFILE = 7, SECCOMP_MODE_FILTER = 2 };
enum { SIGCHLD = 17, SIGURG = 23, SIGWINCH = 28 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct dentry___6_1 {
  struct list_head d_child, d_subdirs;
};
struct dentry___6_8 {
  struct hlist_node d_sib;
  struct hlist_head d_children;
};
struct dentry___7_3 {
  unsigned long d_seed;
};
struct qstr___hashed {
  __u32 hash;
};
struct dentry___hashed {
  struct qstr___hashed d_name;
};
struct inode_operations {
  void* permission;
};
struct inode___checked {
  kuid_t i_uid, i_gid;
  void* i_acl;
  const struct inode_operations* i_op;
  char* i_link;
};
struct super_block___checked {
  unsigned long s_flags;
};
struct vfsmount___checked {
  struct super_block___checked* mnt_sb;
  int mnt_flags;
  void* mnt_userns;  // until Linux 6.1
  void* mnt_idmap;
};
struct mount___checked {
  struct list_head mnt_mounts, mnt_child;
};

struct uid_gid_extent {
  __u32 first;
};
struct uid_gid_map {
  __u32 nr_extents;
  struct uid_gid_extent extent[1];
};
struct user_namespace___checked {
  struct uid_gid_map uid_map, gid_map;
};
struct group_info {
  int ngroups;
  kuid_t gid[];
};
struct cred___checked {
  kuid_t uid, gid, fsuid, fsgid;
  struct {
  } cap_effective;
  struct user_namespace___checked* user_ns;
  struct group_info* group_info;
};

struct rlimit {
  unsigned long rlim_cur;
};
struct signal_struct___limited {
  struct rlimit rlim[16];
  void* oom_mm;
};

#pragma clang attribute pop
