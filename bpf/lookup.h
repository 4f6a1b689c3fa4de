/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Follows a failed call's path again, and stores what lies at each step.
//
// The process, its namespaces and its files may all be gone before user space could look. The call
// has just put the path's names in the kernel's cache, so this needs no storage.
#pragma once

#include "causes.h"
#include "descriptor.h"
#include "name_cache.h"
#include "overlay.h"
#include "pfx/records/failures.h"

enum { S_IFDIR = 0040000, S_IFREG = 0100000, S_IFLNK = 0120000 };
enum { LOOKUP_PATH_BYTES = 1024, LOOKUP_TEXT_BYTES = 2 * LOOKUP_PATH_BYTES };
enum { MOST_LOOKUP_STEPS = 96, MOST_STACKED_MOUNTS = 8 };
enum { MOST_SEARCHED_MOUNTS = 16384 };  // for one path

struct lookup {
  struct path_walk at, root;
  struct name_search search;  // holds the latest name
  __u64 mount_list, mount_node, found_mount;
  __u32 mounts_left;
  __u32 position;  // in `text`
  __u32 path_index;
  bool is_last;
  // The path begins in the middle, which leaves room to put a link's text before the rest of it.
  char text[LOOKUP_TEXT_BYTES + NAME_BYTES];
};

// For each thread, since a hook can be preempted.
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct lookup);
} lookups SEC(".maps");

static __always_inline __u16 type_of(__u64 dentry) {
  return WORD_OF(inode, WORD_OF(dentry, dentry, d_inode), i_mode) & S_IFMT;
}

static __always_inline bool maps_ids(__u64 mount) {
  // The tracer's root stands for the mounts that do not.
  if (bpf_core_field_exists(((struct vfsmount___checked*)0)->mnt_idmap)) {
    return WORD_OF(vfsmount___checked, mount, mnt_idmap) !=
           WORD_OF(vfsmount___checked, tracer_root_mount, mnt_idmap);
  }
  return WORD_OF(vfsmount___checked, mount, mnt_userns) !=
         WORD_OF(vfsmount___checked, tracer_root_mount, mnt_userns);
}

static __always_inline __u8 flags_of_place(__u64 inode, __u64 mount) {
  const bool has_acls = bpf_core_field_exists(((struct inode___checked*)0)->i_acl);
  const __s64 acl = has_acls ? WORD_OF(inode___checked, underlying_inode(inode), i_acl) : 0;
  const __u64 operations = WORD_OF(inode___checked, inode, i_op);
  const __u32 mount_flags = WORD_OF(vfsmount___checked, mount, mnt_flags);
  const __u64 system = WORD_OF(vfsmount___checked, mount, mnt_sb);
  const bool is_read_only =
      mount_flags & MNT_READONLY || WORD_OF(super_block___checked, system, s_flags) & SB_RDONLY;
  // A check of permissions leaves the ACL in the inode, so one that is not there had no say.
  return (acl && acl != ACL_NOT_CACHED ? PFX_STEP_MAY_HAVE_ACL : 0) |
         (WORD_OF(inode_operations, operations, permission) ? PFX_STEP_HAS_OWN_RULES : 0) |
         (maps_ids(mount) ? PFX_STEP_HAS_MAPPED_IDS : 0) | (is_read_only ? PFX_STEP_READ_ONLY : 0) |
         (mount_flags & MNT_NOEXEC ? PFX_STEP_NO_EXEC : 0);
}

__noinline int store_step(struct thread_state* state, struct lookup* lookup, __u32 kind) {
  if (!state || !lookup || !explains_failures()) return 0;
  struct pfx_item* item = open_item(state, PFX_ITEM_PATH_STEP, lookup->path_index, false);
  struct pfx_path_step* step = (void*)(item + 1);
  *step = (struct pfx_path_step){.kind = kind};
  if (kind <= PFX_STEP_NAME) {
    const __u64 inode = WORD_OF(dentry, lookup->at.dentry, d_inode);
    step->inode = WORD_OF(inode, inode, i_ino);
    step->size = WORD_OF(inode___6_1, inode, i_size);
    step->uid = WORD_OF(inode___checked, inode, i_uid);
    step->gid = WORD_OF(inode___checked, inode, i_gid);
    step->filesystem = WORD_OF(super_block, WORD_OF(inode, inode, i_sb), s_magic);
    step->mode = WORD_OF(inode, inode, i_mode);
    step->flags = flags_of_place(inode, lookup->at.mount);
  }
  const bool has_name = kind >= PFX_STEP_NAME && kind != PFX_STEP_END;
  const __u64 length = has_name ? lookup->search.length % NAME_BYTES : 0;
  if (!READ_ONCE(name_table)) step->flags |= PFX_STEP_LACKS_CACHE;
  if (has_name && lookup->is_last) step->flags |= PFX_STEP_IS_LAST;
  bpf_probe_read_kernel(step + 1, length, lookup->search.name);
  *(__u64*)((char*)(step + 1) + length) = 0;  // the padding
  close_item(state, item, sizeof *step + length);
  return 0;
}

static __always_inline char text_at(const struct lookup* lookup, __u64 position) {
  KEEP(position);
  return lookup->text[position % LOOKUP_TEXT_BYTES];
}

// Takes the next name from `text`, and stops at the slash or NUL after it. The name is empty
// between two slashes. Returns false if it is too long.
__noinline int take_name(struct lookup* lookup) {
  if (!lookup || !explains_failures()) return false;
  if (text_at(lookup, lookup->position) == '/') lookup->position++;
  const __u64 start = READ_ONCE(lookup->position);
  char* name = (char*)lookup->search.name;
  for (__u64 length = 0; length < NAME_BYTES; length++) {
    const char letter = text_at(lookup, start + length);
    if (!letter || letter == '/') {
      __builtin_memset(name + length, 0, 8);
      lookup->search.length = length;
      lookup->position = start + length;
      lookup->is_last = !letter || !text_at(lookup, start + length + 1);
      return true;
    }
    name[length] = letter;
  }
  return false;
}

static long search_mounts(__u32 index, struct lookup** searching) {
  struct lookup* lookup = *searching;
  lookup->mount_node = WORD_OF(list_head, lookup->mount_node, next);
  if (lookup->mount_node == lookup->mount_list) return true;
  lookup->mounts_left--;
  const __u64 mount = lookup->mount_node - OFFSET_OF(mount___checked, mnt_child);
  if (WORD_OF(mount, mount, mnt_mountpoint) == lookup->at.dentry) lookup->found_mount = mount;
  return is_zero(!lookup->found_mount);
}

// Goes on to whatever is mounted where the lookup is. Returns false if it could not tell.
__noinline int enter_mounts(struct lookup* lookup) {
  if (!lookup || !explains_failures()) return false;
  struct lookup* searching = lookup;
#pragma nounroll
  for (__u64 level = 0; level < MOST_STACKED_MOUNTS; level++) {
    lookup->found_mount = 0;
    lookup->mount_node = lookup->mount_list =
        lookup->at.mount - OFFSET_OF(mount, mnt) + OFFSET_OF(mount___checked, mnt_mounts);
    bpf_loop(lookup->mounts_left, search_mounts, &searching, 0);
    if (!lookup->found_mount) return lookup->mounts_left != 0;
    lookup->at.mount = lookup->found_mount + OFFSET_OF(mount, mnt);
    lookup->at.dentry = WORD_OF(vfsmount, lookup->at.mount, mnt_root);
  }
  return false;
}

// Returns false if there is no parent to go to, as at the root.
__noinline int go_to_parent(struct lookup* lookup) {
  if (!lookup || !explains_failures()) return false;
  struct path_walk at = lookup->at;
#pragma nounroll
  for (__u64 level = 0; level < MOST_STACKED_MOUNTS; level++) {
    if (at.dentry == lookup->root.dentry && at.mount == lookup->root.mount) return false;
    if (at.dentry != WORD_OF(vfsmount, at.mount, mnt_root)) {
      lookup->at = (struct path_walk){WORD_OF(dentry, at.dentry, d_parent), at.mount};
      return true;
    }
    const __u64 mount = at.mount - OFFSET_OF(mount, mnt);
    at.dentry = WORD_OF(mount, mount, mnt_mountpoint);
    at.mount = WORD_OF(mount, mount, mnt_parent) + OFFSET_OF(mount, mnt);
  }
  return false;
}

// Puts the text of the link that the lookup is at in the place of its name. Only some file systems
// keep that text in the inode.
static __always_inline bool expand_link(struct lookup* lookup) {
  const __u64 inode = underlying_inode(WORD_OF(dentry, lookup->at.dentry, d_inode));
  const void* text = (const void*)WORD_OF(inode___checked, inode, i_link);
  __u64 length = bpf_probe_read_kernel_str(lookup->search.other_name, NAME_BYTES, text) - 1;
  KEEP(length);
  if (!length || length >= NAME_BYTES - 1 || length > lookup->position) return false;
  lookup->position -= length;
  __u64 start = READ_ONCE(lookup->position);
  KEEP(start);
  bpf_probe_read_kernel(lookup->text + start % LOOKUP_TEXT_BYTES, length,
                        lookup->search.other_name);
  return true;
}

static __always_inline bool restart_if_absolute(struct thread_state* state, struct lookup* lookup) {
  if (text_at(lookup, lookup->position) != '/') return false;
  lookup->at = lookup->root;
  store_step(state, lookup, PFX_STEP_ROOT);
  return true;
}

// Returns whether the lookup goes on.
__noinline int take_step(struct thread_state* state, struct lookup* lookup) {
  if (!state || !lookup || !explains_failures()) return false;
  if (!text_at(lookup, lookup->position)) {
    store_step(state, lookup, PFX_STEP_END);
    return false;
  }
  if (!take_name(lookup)) return false;
  struct name_search* search = &lookup->search;
  if (!search->length) return true;
  if (type_of(lookup->at.dentry) != S_IFDIR) return false;
  if (search->name[0] == '.') return true;
  if (search->name[0] == ('.' << 8 | '.')) {
    if (!go_to_parent(lookup)) return true;
    if (!enter_mounts(lookup)) return false;
    store_step(state, lookup, PFX_STEP_PARENT);
    return true;
  }

  search->folder = lookup->at.dentry;
  if (!find_name(search)) return false;
  if (!search->found || !WORD_OF(dentry, search->found, d_inode)) {
    store_step(state, lookup, search->found ? PFX_STEP_ABSENT : PFX_STEP_UNCACHED);
    return false;
  }
  const struct path_walk folder = lookup->at;
  lookup->at.dentry = search->found;
  if (!enter_mounts(lookup)) return false;
  store_step(state, lookup, PFX_STEP_NAME);
  if (type_of(lookup->at.dentry) != S_IFLNK) return true;
  if (!expand_link(lookup)) return false;
  if (!restart_if_absolute(state, lookup)) lookup->at = folder;
  return true;
}

struct lookup_run {
  struct thread_state* state;
  struct lookup* lookup;
};

static long lookup_steps(__u32 index, struct lookup_run* run) {
  return is_zero(take_step(run->state, run->lookup));
}

// The path is a string in user memory, unless `most_bytes` end it sooner. Returns the mount at
// which the lookup ended, if that holds the file or its folder; otherwise 0.
__noinline __u64 look_up_path(struct thread_state* state, __u32 index, __u64 address,
                              __u64 most_bytes, int base) {
  if (!state || !explains_failures()) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct lookup* lookup = bpf_task_storage_get(&lookups, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!lookup) return 0;
  char* path = lookup->text + LOOKUP_PATH_BYTES;
  const long copied = bpf_probe_read_user_str(path, LOOKUP_PATH_BYTES, (void*)untagged(address));
  if (copied <= 1 || copied == LOOKUP_PATH_BYTES) return 0;
  KEEP(most_bytes);
  if (most_bytes < LOOKUP_PATH_BYTES) path[most_bytes] = 0;

  const __u64 root = WORD_OF(task_struct, state->task_address, fs) + OFFSET_OF(fs_struct, root);
  lookup->root = (struct path_walk){WORD_OF(path, root, dentry), WORD_OF(path, root, mnt)};
  lookup->position = LOOKUP_PATH_BYTES;
  lookup->mounts_left = MOST_SEARCHED_MOUNTS;
  lookup->path_index = index;
  lookup->is_last = false;
  locate_name_table(&lookup->search);
  if (!restart_if_absolute(state, lookup)) {
    const struct task_struct* own = (const void*)state->task_address;
    const struct file* folder = base == AT_FDCWD ? 0 : file_of(own, base);
    if (base != AT_FDCWD && !folder) return 0;
    lookup->at = start_of_path(own, folder);
    store_step(state, lookup, PFX_STEP_BASE);
  }
  struct lookup_run run = {state, lookup};
  bpf_loop(MOST_LOOKUP_STEPS, lookup_steps, &run, 0);
  return lookup->is_last && type_of(lookup->at.dentry) != S_IFLNK ? lookup->at.mount : 0;
}
