/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Following a file's path towards the root, since bpf_d_path is refused on these hooks.
#pragma once

#include "direct.h"

enum { NAME_BYTES = 256, MAX_PATH_STEPS = 2048 + 256 };

// Like /proc/PID/fd, paths are given from the tracer's root where they lie under it.
static __u64 tracer_root_dentry, tracer_root_mount;

// To be called from the tracer's own context.
static __always_inline void note_tracer_root(void) {
  if (!(labels_descriptors() || copies_stacks()) || tracer_root_dentry) return;
  const struct task_struct* tracer = (const struct task_struct*)bpf_get_current_task();
  tracer_root_mount = (__u64)BPF_CORE_READ(tracer, fs, root.mnt);
  tracer_root_dentry = (__u64)BPF_CORE_READ(tracer, fs, root.dentry);
}

enum path_step {
  PATH_ENDED,
  PATH_CROSSED_MOUNT,
  PATH_PASSED_NAME,
  PATH_UNLINKED,  // the file is its own parent, as a memfd and a file system's root are
};

// Takes one step. Sets `name` to that of the file that the walk was at.
static __always_inline enum path_step step_up(struct path_walk* walk, const void** name) {
  if (walk->dentry == tracer_root_dentry && walk->mount == tracer_root_mount) return PATH_ENDED;
  const struct dentry* dentry = (const struct dentry*)walk->dentry;
  const struct vfsmount* mounted = (const struct vfsmount*)walk->mount;
  if (!mounted || dentry != FIELD(vfsmount, mounted, mnt_root)) {
    *name = FIELD(dentry, dentry, d_name.name);
    walk->dentry = (__u64)FIELD(dentry, dentry, d_parent);
    return walk->dentry == (__u64)dentry ? PATH_UNLINKED : PATH_PASSED_NAME;
  }
  const struct mount* mount = (const void*)mounted - bpf_core_field_offset(((struct mount*)0)->mnt);
  const struct mount* above = FIELD(mount, mount, mnt_parent);
  if (above == mount) return PATH_ENDED;
  walk->dentry = (__u64)FIELD(mount, mount, mnt_mountpoint);
  walk->mount = (__u64)above + bpf_core_field_offset(((struct mount*)0)->mnt);
  return PATH_CROSSED_MOUNT;
}
