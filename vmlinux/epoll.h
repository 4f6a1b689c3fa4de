/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Part of vmlinux.h: epoll sets.
#pragma once

struct rb_node {
  unsigned long __rb_parent_color;
  struct rb_node *rb_right, *rb_left;
};
struct eventpoll {
  struct list_head rdllist;
  struct {
    struct {
      struct rb_node* rb_node;
    } rb_root;
  } rbr;
  struct file* file;
};
struct epitem {
  struct rb_node rbn;
  struct list_head rdllink;
  struct {
    struct file* file;
    int fd;
  } ffd;
  struct eventpoll* ep;
  struct hlist_node fllink;
  struct {
    __u32 events;
    __u64 data;
  } event;
};
