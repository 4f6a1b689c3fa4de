/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Adds to a failed call the facts that may explain it, while they still hold.
#pragma once

#include "failure_rule.h"
#include "interpreter.h"
#include "lookup.h"

enum { EPERM = 1, ENOENT = 2, EAGAIN = 11, EACCES = 13, ENOTDIR = 20, EMFILE = 24 };
enum { ENOSPC = 28, EROFS = 30, EDQUOT = 122 };

// Seccomp runs before the entry hook, so a call that it refuses is an exit after an exit.
enum { PASSAGE_UNKNOWN, PASSAGE_ENTERED, PASSAGE_RETURNED, PASSAGE_REFUSED };

__noinline int note_passage(int is_entry) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!explains_failures() || !bpf_core_field_exists(task->seccomp.mode)) return 0;
  struct thread_state* state = task->seccomp.mode == SECCOMP_MODE_FILTER ? state_of(task) : 0;
  if (!state) return 0;
  state->passage = is_entry                             ? PASSAGE_ENTERED
                   : state->passage >= PASSAGE_RETURNED ? PASSAGE_REFUSED
                                                        : PASSAGE_RETURNED;
  return 0;
}

// EMFILE also stands for other limits, such as inotify's. A pipe fails with one number left.
static __always_inline __u32 reached_descriptor_limit(const struct task_struct* task) {
  const struct signal_struct___limited* group = (const void*)BPF_CORE_READ(task, signal);
  const __u32 limit = BPF_CORE_READ(group, rlim[RLIMIT_NOFILE].rlim_cur);
  return file_of(task, limit - 1) || file_of(task, limit - 2) ? limit : 0;
}

__noinline int store_failure(struct thread_state* state) {
  if (!state || !explains_failures()) return 0;
  const struct task_struct___ids* task = (const void*)state->task_address;
  struct pfx_item* item = open_item(state, PFX_ITEM_FAILURE, 0, false);
  struct pfx_failure* failure = (void*)(item + 1);
  failure->refused_by_seccomp = state->passage == PASSAGE_REFUSED;
  failure->descriptor_limit =
      state->call.result == -EMFILE ? reached_descriptor_limit((const void*)task) : 0;
  const struct nsproxy___ids* namespaces = BPF_CORE_READ(task, nsproxy);
  failure->mount_namespace = BPF_CORE_READ(namespaces, mnt_ns, ns.inum);
  failure->network_namespace = BPF_CORE_READ(namespaces, net_ns, ns.inum);
  close_item(state, item, sizeof *failure);
  return 0;
}

static __always_inline void read_id_map(struct pfx_id_map* to, __u64 map) {
  const __u32 count = WORD_OF(uid_gid_map, map, nr_extents);
  __builtin_memset(to, 0, sizeof *to);
  to->count = count;
  if (count > PFX_MOST_ID_RANGES) return;  // they lie elsewhere
  bpf_probe_read_kernel(to->ranges, sizeof to->ranges,
                        (const void*)map + OFFSET_OF(uid_gid_map, extent));
}

__noinline int store_credentials(struct thread_state* state) {
  if (!state || !explains_failures()) return 0;
  const __u64 own = WORD_OF(task_struct, state->task_address, cred);
  struct pfx_item* item = open_item(state, PFX_ITEM_CREDENTIALS, 0, false);
  struct pfx_credentials* to = (void*)(item + 1);
  to->uid = WORD_OF(cred___checked, own, fsuid);
  to->gid = WORD_OF(cred___checked, own, fsgid);
  to->real_uid = WORD_OF(cred___checked, own, uid);
  to->real_gid = WORD_OF(cred___checked, own, gid);
  to->capabilities = WORD_OF(cred___checked, own, cap_effective);
  const __u64 users = WORD_OF(cred___checked, own, user_ns);
  read_id_map(&to->uids, users + OFFSET_OF(user_namespace___checked, uid_map));
  read_id_map(&to->gids, users + OFFSET_OF(user_namespace___checked, gid_map));

  const __u64 groups = WORD_OF(cred___checked, own, group_info);
  __u64 count = to->group_count = WORD_OF(group_info, groups, ngroups);
  KEEP(count);
  if (count > PFX_MOST_GROUPS) count = PFX_MOST_GROUPS;
  KEEP(count);
  __u32* list = (void*)(to + 1);
  bpf_probe_read_kernel(list, count * sizeof *list,
                        (const void*)groups + OFFSET_OF(group_info, gid));
  list[count] = 0;  // the padding
  close_item(state, item, sizeof *to + count * sizeof *list);
  return 0;
}

__noinline int label_mount(struct thread_state* state, __u64 mount) {
  if (!state || !mount || !explains_failures()) return 0;
  label_folder(state, PFX_MOUNT_DESCRIPTOR, WORD_OF(vfsmount, mount, mnt_root), mount);
  return 0;
}

// Counted from 1.
static __always_inline __u64 argument_of(const struct thread_state* state, __u64 position) {
  return register_value(state, position - 1);
}

// Returns what look_up_path() does.
static __always_inline __u64 look_up_argument(struct thread_state* state,
                                              const struct pfx_failure_rule* rule, __u32 index) {
  const __u32 position = rule->paths[index];
  if (!position) return 0;
  const __u64 address = argument_of(state, position);
  if (!(rule->flags & PFX_PATH_IS_SOCKET_ADDRESS)) {
    const int base = rule->bases[index] ? argument_of(state, rule->bases[index]) : AT_FDCWD;
    return look_up_path(state, index, address, LOOKUP_PATH_BYTES, base);
  }
  __u16 family = 0;
  read_user(&family, sizeof family, address, 0);
  if (family != AF_UNIX) return 0;
  const __u32 length = argument_of(state, position + 1);
  return look_up_path(state, index, address + sizeof family, length - sizeof family, AT_FDCWD);
}

// Returns the mount of the last path, or else that of the file that the call would have changed.
__noinline __u64 look_up_arguments(struct thread_state* state) {
  if (!state || !explains_failures()) return 0;
  const struct pfx_failure_rule rule = failure_rule_of(state->call.header.gate, state->call.number);
  if (rule.changed_file) {
    const struct file* file =
        file_of((const void*)state->task_address, argument_of(state, rule.changed_file));
    const __u16 type = file ? type_of(WORD_OF(file, file, f_path.dentry)) : 0;
    return type == S_IFREG || type == S_IFDIR ? WORD_OF(file, file, f_path.mnt) : 0;
  }
  const __u64 first = look_up_argument(state, &rule, 0);
  return rule.paths[1] ? look_up_argument(state, &rule, 1) : first;
}

// For the current thread's syscall, which has just failed.
static __always_inline void explain_failure(struct thread_state* state) {
  const int error = -state->call.result;
  if (error == EAGAIN && state->passage != PASSAGE_REFUSED) return;
  state->phase = PFX_PHASE_EXIT;
  store_failure(state);
  const bool is_denial = error == EACCES || error == EPERM;
  const bool is_about_mount = error == EROFS || error == ENOSPC || error == EDQUOT;
  if (!is_denial && !is_about_mount && error != ENOENT && error != ENOTDIR) return;
  if (is_denial) store_credentials(state);
  const __u64 mount = look_up_arguments(state);
  if (is_about_mount) label_mount(state, mount);
}
