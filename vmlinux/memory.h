/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Part of vmlinux.h: address spaces.
#pragma once

enum { VM_READ = 1, VM_EXEC = 4 };

struct vdso_image {
  void* data;
  unsigned long size;
};
typedef struct {
  void* vdso;
  const struct vdso_image* vdso_image;  // x86 only
} mm_context_t;
enum { maple_leaf_64 = 1, maple_arange_64 = 3 };
struct maple_range_64 {
  unsigned long pivot[1];
  void* slot[1];
};
struct maple_arange_64 {
  void* slot[1];
};
struct maple_tree {
  void* ma_root;
};
struct mm_struct {
  struct maple_tree mm_mt;
  unsigned long start_code, start_stack, arg_start, arg_end;
  unsigned long saved_auxv[1];
  mm_context_t context;
  struct file* exe_file;
  struct rw_semaphore mmap_lock;
};
struct vm_area_struct {
  unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
  struct file* vm_file;
  struct mm_struct* vm_mm;
  struct anon_vma* anon_vma;
};

struct mnt_namespace {
  struct ns_common ns;
};
struct nsproxy {
  struct mnt_namespace* mnt_ns;
};
struct task_struct___namespaces {
  struct nsproxy* nsproxy;
};

// The time of an inode's last change has had three forms.
struct timespec64 {
  __s64 tv_sec;
  long tv_nsec;
};
struct inode___6_1 {
  __s64 i_size;
  struct timespec64 i_mtime;
};
struct inode___6_7 {
  struct timespec64 __i_mtime;
};
struct inode___6_11 {
  __s64 i_mtime_sec;
  __u32 i_mtime_nsec;
};
