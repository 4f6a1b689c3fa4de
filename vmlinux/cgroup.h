/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Part of vmlinux.h: control groups.
#pragma once

struct kernfs_node {
  __u64 id;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};
struct cgroup_root {
  int hierarchy_id;
};
struct cgroup {
  struct cgroup_subsys_state self;
  int level;
  struct kernfs_node* kn;
  struct cgroup_root* root;
};
struct cgrp_cset_link {
  struct cgroup* cgrp;
  struct list_head cgrp_link;
};
struct css_set {
  struct cgroup_subsys_state* subsys[1];
  struct cgroup* dfl_cgrp;
  struct list_head cgrp_links;
};
