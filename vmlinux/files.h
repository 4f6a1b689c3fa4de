/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Part of vmlinux.h: open files.
#pragma once

struct super_block {
  unsigned long s_magic;
  __u32 s_dev;
};
struct inode {
  unsigned short i_mode;
  struct super_block* i_sb;
  unsigned long i_ino;
  __u32 i_rdev;
  void* i_private;
};
struct qstr {
  __u32 len;
  const unsigned char* name;
};
struct hlist_bl_node {
  struct hlist_bl_node** pprev;
};
struct dentry_operations {
  void* d_dname;
};
struct dentry {
  struct hlist_bl_node d_hash;
  struct dentry* d_parent;
  struct qstr d_name;
  struct inode* d_inode;
  const struct dentry_operations* d_op;
};
struct vfsmount {
  struct dentry* mnt_root;
};
struct mount {
  struct mount* mnt_parent;
  struct dentry* mnt_mountpoint;
  struct vfsmount mnt;
};
struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};
struct file {
  struct path f_path;
  struct inode* f_inode;
  void* private_data;
};
struct backing_file {
  struct path user_path;
};
struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};
struct files_struct {
  struct fdtable* fdt;
};
struct fs_struct {
  struct path root, pwd;
};

struct eventfd_ctx {
  __u64 count;
  unsigned int flags;
  int id;
};
struct signalfd_ctx {
  sigset_t sigmask;
};
struct tty_struct {
  int index;
};
struct tty_file_private {
  struct tty_struct* tty;
};
