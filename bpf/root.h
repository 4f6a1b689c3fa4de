/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The folder that a thread's absolute paths start from, which chroot changes.
#pragma once

#include "descriptor.h"

// Stores a folder's path as the label of a made-up descriptor.
static __always_inline void label_folder(struct thread_state* state, int number, __u64 dentry,
                                         __u64 mount) {
  state->walk = (struct path_walk){dentry, mount};
  state->walk_fd = number;
  state->walk_length = sizeof(struct pfx_descriptor);
  __builtin_memset(open_item(state, PFX_ITEM_DESCRIPTOR, number, false) + 1, 0,
                   sizeof(struct pfx_descriptor));
  struct thread_state* walker = state;
  if (climb(state)) bpf_loop(MAX_PATH_STEPS / STEPS_AT_A_TIME, climb_on, &walker, 0);
  close_item(state, current_item(state), state->walk_length);
}

// Stores no item if it is the tracer's own.
__noinline int capture_root(struct thread_state* state) {
  if (!state || !labels_descriptors()) return 0;
  const void* root = (const void*)FIELD(task_struct, state->task_address, fs) +
                     bpf_core_field_offset(((struct fs_struct*)0)->root);
  const __u64 dentry = kernel_word(root + bpf_core_field_offset(((struct path*)0)->dentry));
  const __u64 mount = kernel_word(root + bpf_core_field_offset(((struct path*)0)->mnt));
  if (!dentry || (dentry == tracer_root_dentry && mount == tracer_root_mount)) return 0;
  label_folder(state, PFX_ROOT_DESCRIPTOR, dentry, mount);
  return 0;
}
