/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Part of vmlinux.h: open files.
#pragma once

struct inode {
  unsigned long i_ino;
};
struct file {
  struct inode* f_inode;
};
