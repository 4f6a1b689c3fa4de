/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What only census.bpf.c reads. CO-RE ignores a name's suffix after "___".
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct wait_queue_head {
  struct list_head head;
};
struct wait_queue_entry {
  void* private;
  struct list_head entry;
};

struct pipe_inode_info {
  struct wait_queue_head rd_wait, wr_wait;
  unsigned int readers, writers;
};
struct tty_struct___census {
  struct tty_struct___census* link;
  struct wait_queue_head read_wait, write_wait;
};
struct tty_file_private___census {
  struct tty_struct___census* tty;
  struct file* file;
};
struct socket_wq {
  struct wait_queue_head wait;
};
struct socket___census {
  struct socket_wq wq;
};
struct sock_common___census {
  unsigned long skc_flags;
};
struct unix_sock___census {
  struct socket_wq peer_wq;
};

struct inode___census {
  void* i_flctx;
};
struct file___census {
  unsigned int f_mode;
  struct {
    struct {
      long long counter;
    } refcnt;
  } f_ref;
};
struct file___before_6_13 {
  struct {
    long long counter;
  } f_count;
};
struct files_struct___census {
  atomic_t count;
};

struct hrtimer___census {
  bool is_queued;
};
struct hrtimer___with_state {
  __u8 state;
};
struct signal_struct___census {
  struct hrtimer___census real_timer;
  unsigned int is_child_subreaper : 1;
};
struct task_struct___census {
  struct list_head tasks, ptraced;
  int exit_signal;
  int* clear_child_tid;
  void *robust_list, *compat_robust_list;
};
struct task_struct___grouped {
  struct {
    void *robust_list, *compat_robust_list;
  } futex;
};

struct bpf_iter_meta {
  struct seq_file* seq;
};
struct bpf_iter__task___census {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};
struct bpf_iter__task_file {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
  __u32 fd;
  struct file* file;
};

#pragma clang attribute pop
