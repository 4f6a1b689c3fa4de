/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The radix tree in which a pid namespace keeps its ids.
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct xa_node___ids {
  unsigned char shift;
  void* slots[1];
};
struct xarray___ids {
  void* xa_head;
};
struct idr {
  struct xarray___ids idr_rt;
};
struct hlist_node___ids {
  void* next;
};
struct task_struct___ids {
  struct hlist_node___ids pid_links[1];
};
struct pid_namespace___ids {
  struct idr idr;
};

#pragma clang attribute pop
