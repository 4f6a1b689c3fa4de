/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The radix tree in which a pid namespace keeps its ids, and a task's other namespaces.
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
struct cgroup_namespace___ids {
  struct ns_common ns;
};
struct ipc_namespace___ids {
  struct ns_common ns;
};
struct mnt_namespace___ids {
  struct ns_common ns;
};
struct net___ids {
  struct ns_common ns;
};
struct time_namespace___ids {
  struct ns_common ns;
};
struct uts_namespace___ids {
  struct ns_common ns;
};
struct user_namespace___ids {
  struct ns_common ns;
};
struct nsproxy___ids {
  struct cgroup_namespace___ids* cgroup_ns;
  struct ipc_namespace___ids* ipc_ns;
  struct mnt_namespace___ids* mnt_ns;
  struct net___ids* net_ns;
  struct time_namespace___ids* time_ns;
  struct uts_namespace___ids* uts_ns;
};
struct cred___ids {
  struct user_namespace___ids* user_ns;
};

struct hlist_node___ids {
  void* next;
};
struct task_struct___ids {
  struct hlist_node___ids pid_links[1];
  struct nsproxy___ids* nsproxy;
  const struct cred___ids* real_cred;
};
struct pid_namespace___ids {
  struct idr idr;
};

#pragma clang attribute pop
