/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What a descriptor refers to at the time of the call.
#pragma once

#include "items.h"
#include "paths.h"
#include "pfx/records/descriptor.h"
#include "thread.h"

enum { AT_FDCWD = -100 };
enum { S_IFMT = 0170000, S_IFCHR = 0020000, PTMX_DEVICE = 5 << 20 | 2, EFD_SEMAPHORE = 1 };

// Where the open item's next name goes. Once it is nearly full, the item continues in another.
static __always_inline char* room_for_name(struct thread_state* state) {
  if (state->walk_length > CHUNK_BYTES - NAME_BYTES) {
    close_item(state, current_item(state), state->walk_length);
    open_item(state, PFX_ITEM_DESCRIPTOR, state->walk_fd, true);
    state->walk_length = 0;
  }
  __u64 length = READ_ONCE(state->walk_length);
  KEEP(length);
  if (length > CHUNK_BYTES - NAME_BYTES) length = 0;
  KEEP(length);
  return (char*)(current_item(state) + 1) + length;
}

static __always_inline bool add_name(struct thread_state* state, const void* name) {
  const long length = bpf_probe_read_kernel_str(room_for_name(state), NAME_BYTES, name);
  if (length > 1) state->walk_length += length;
  return length > 1;
}

static __always_inline void end_names(struct thread_state* state) {
  *room_for_name(state) = 0;
  state->walk_length++;
}

// Adds one name of the path, or the empty one that ends it. Returns whether there are more.
__noinline int climb(struct thread_state* state) {
  if (!state || !labels_descriptors()) return false;
  const void* name = 0;
  const enum path_step step = step_up(&state->walk, &name);
  if (step == PATH_ENDED) end_names(state);
  return step == PATH_PASSED_NAME ? add_name(state, name) : step == PATH_CROSSED_MOUNT;
}

static long climb_on(__u32 index, struct thread_state** state) { return is_zero(climb(*state)); }

static __always_inline void read_unix_endpoints(struct pfx_endpoints* ends,
                                                const struct unix_sock* socket) {
  if (!bpf_core_type_exists(struct unix_sock)) return;
  ends->peer = BPF_CORE_READ(socket, peer, sk_socket, file, f_inode, i_ino);
  const struct unix_address* address = BPF_CORE_READ(socket, addr);
  __u64 length = BPF_CORE_READ(address, len) - sizeof(short);
  KEEP(length);
  if (length > sizeof ends->name) return;
  const void* name = (const void*)address + bpf_core_field_offset(address->name) + sizeof(short);
  if (!bpf_probe_read_kernel(ends->name, length, name)) ends->name_length = length;
}

static __always_inline void read_endpoints(struct pfx_endpoints* ends, const struct socket* open) {
  const struct sock* socket = BPF_CORE_READ(open, sk);
  const struct sock_common* common = (const struct sock_common*)socket;
  __builtin_memset(ends, 0, sizeof *ends);
  const __u16 family = ends->family = BPF_CORE_READ(common, skc_family);
  ends->protocol = BPF_CORE_READ(socket, sk_protocol);
  ends->state = BPF_CORE_READ(common, skc_state);
  if (family == AF_UNIX) return read_unix_endpoints(ends, (const struct unix_sock*)socket);
  if (family == AF_NETLINK && bpf_core_type_exists(struct netlink_sock)) {
    ends->peer = BPF_CORE_READ((const struct netlink_sock*)socket, portid);
  }
  if (family != AF_INET && family != AF_INET6) return;
  ends->local_port = BPF_CORE_READ(common, skc_num);
  ends->remote_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
  if (family == AF_INET) {
    bpf_core_read(ends->local, sizeof(__be32), &common->skc_rcv_saddr);
    bpf_core_read(ends->remote, sizeof(__be32), &common->skc_daddr);
  } else if (bpf_core_field_exists(common->skc_v6_daddr)) {
    bpf_core_read(ends->local, sizeof ends->local, &common->skc_v6_rcv_saddr);
    bpf_core_read(ends->remote, sizeof ends->remote, &common->skc_v6_daddr);
  }
}

static __always_inline void read_pid(struct pfx_descriptor* head, const struct pid* pid) {
  if (!BPF_CORE_READ(pid, tasks[0].first)) return;  // it has been reaped
  head->value = id_in_namespace((__u64)pid, scope.pid_namespace);
  head->detail = head->value ? PFX_DETAIL_PIDFD : PFX_DETAIL_NONE;
}

static __always_inline bool starts_with(const __u64* name, const char prefix[8]) {
  __u64 wanted;
  __builtin_memcpy(&wanted, prefix, sizeof wanted);
  return *name == wanted;
}

// An anonymous inode tells its kind only by its name.
static __always_inline void read_anonymous(struct pfx_descriptor* head, const void* name_address,
                                           const void* data) {
  __u64 name[2] = {};
  bpf_probe_read_kernel_str(name, sizeof name, name_address);
  if (starts_with(name, "[eventfd") && bpf_core_type_exists(struct eventfd_ctx)) {
    const struct eventfd_ctx* event = data;
    head->detail = PFX_DETAIL_EVENTFD;
    head->value = BPF_CORE_READ(event, count);
    head->id = BPF_CORE_READ(event, id);
    if (BPF_CORE_READ(event, flags) & EFD_SEMAPHORE) head->flags |= PFX_DESCRIPTOR_SEMAPHORE;
  } else if (starts_with(name, "[signalf") && bpf_core_type_exists(struct signalfd_ctx)) {
    head->detail = PFX_DETAIL_SIGNALFD;
    head->value = ~BPF_CORE_READ((const struct signalfd_ctx*)data, sigmask.sig[0]);
  } else if (starts_with(name, "[pidfd]")) {
    read_pid(head, data);
  }
}

static __always_inline void describe_pseudo_file(struct thread_state* state,
                                                 struct pfx_descriptor* head,
                                                 const struct dentry* dentry, const void* data) {
  const void* name = BPF_CORE_READ(dentry, d_name.name);
  head->flags = PFX_DESCRIPTOR_PSEUDO;
  if (head->filesystem == PFX_SOCKFS && data) {
    head->flags |= PFX_DESCRIPTOR_ENDPOINTS;
    read_endpoints((struct pfx_endpoints*)(head + 1), data);
    state->walk_length += sizeof(struct pfx_endpoints);
  } else if (head->filesystem == PFX_ANON_INODE_FS && data) {
    read_anonymous(head, name, data);
  } else if (head->filesystem == PFX_PIDFS) {
    read_pid(head, BPF_CORE_READ(dentry, d_inode, i_private));
  } else if (head->filesystem == PFX_NSFS) {
    const struct ns_common* namespace = BPF_CORE_READ(dentry, d_inode, i_private);
    name = BPF_CORE_READ(namespace, ops, name);
  }
  add_name(state, name);
  end_names(state);
}

static __always_inline const struct file* file_of(const struct task_struct* task, int fd) {
  const struct fdtable* table = BPF_CORE_READ(task, files, fdt);
  const struct file* file = 0;
  if ((__u32)fd < BPF_CORE_READ(table, max_fds)) {
    bpf_probe_read_kernel(&file, sizeof(void*), BPF_CORE_READ(table, fd) + fd);
  }
  return file;
}

// Stores no item for a descriptor that is not open.
__noinline int capture_descriptor(struct thread_state* state, int fd) {
  if (!state || !labels_descriptors()) return 0;
  const struct task_struct* task = (const struct task_struct*)state->task_address;
  const struct file* file = fd == AT_FDCWD ? 0 : file_of(task, fd);
  if (fd != AT_FDCWD && !file) return 0;
  const struct dentry* dentry =
      file ? BPF_CORE_READ(file, f_path.dentry) : BPF_CORE_READ(task, fs, pwd.dentry);
  const struct vfsmount* mounted =
      file ? BPF_CORE_READ(file, f_path.mnt) : BPF_CORE_READ(task, fs, pwd.mnt);
  const struct inode* inode = BPF_CORE_READ(dentry, d_inode);
  const void* data = file ? BPF_CORE_READ(file, private_data) : 0;

  struct pfx_descriptor* head = (void*)(open_item(state, PFX_ITEM_DESCRIPTOR, fd, false) + 1);
  __builtin_memset(head, 0, sizeof *head);
  head->inode = BPF_CORE_READ(inode, i_ino);
  head->filesystem = BPF_CORE_READ(inode, i_sb, s_magic);
  head->device = BPF_CORE_READ(inode, i_rdev);
  head->mode = BPF_CORE_READ(inode, i_mode);
  state->walk_fd = fd;
  state->walk_length = sizeof *head;

  if (BPF_CORE_READ(dentry, d_op, d_dname) && dentry != BPF_CORE_READ(mounted, mnt_root)) {
    describe_pseudo_file(state, head, dentry, data);
  } else {
    if (!BPF_CORE_READ(dentry, d_hash.pprev) && dentry != BPF_CORE_READ(dentry, d_parent)) {
      head->flags = PFX_DESCRIPTOR_DELETED;
    }
    if (data && (head->mode & S_IFMT) == S_IFCHR && head->device == PTMX_DEVICE &&
        bpf_core_type_exists(struct tty_file_private)) {
      head->detail = PFX_DETAIL_PTY;
      head->value = BPF_CORE_READ((const struct tty_file_private*)data, tty, index);
    }
    state->walk = (struct path_walk){(__u64)dentry, (__u64)mounted};
    struct thread_state* walker = state;
    bpf_loop(MAX_PATH_STEPS, climb_on, &walker, 0);
  }
  close_item(state, current_item(state), state->walk_length);
  return 0;
}

// As file_of, but what the current task points to can be read without a helper.
static __always_inline const struct file* own_file_of(int fd) {
  const struct fdtable* table = bpf_get_current_task_btf()->files->fdt;
  const struct file* file = 0;
  if ((__u32)fd < table->max_fds) bpf_probe_read_kernel(&file, sizeof(void*), table->fd + fd);
  return file;
}

// Runs for every send and receive, so other sockets are dismissed in as few reads as can be.
__noinline __u32 capture_netlink(struct thread_state* state, int fd, bool is_own) {
  if (!state || !bpf_core_type_exists(struct netlink_sock)) return 0;
  const struct file* file =
      is_own ? own_file_of(fd) : file_of((const struct task_struct*)state->task_address, fd);
  const struct socket* open = BPF_CORE_READ(file, private_data);
  const struct sock* socket = BPF_CORE_READ(open, sk);
  if (BPF_CORE_READ(socket, __sk_common.skc_family) != AF_NETLINK) return 0;
  if (BPF_CORE_READ(open, file) != file) return 0;  // another kind of file's data

  const __u32 value = BPF_CORE_READ((const struct netlink_sock*)socket, portid)
                          ? 1 + BPF_CORE_READ(socket, sk_protocol)
                          : PFX_NETLINK_UNBOUND;
  if (state->rereading) return value;
  struct pfx_item* item = open_item(state, PFX_ITEM_NETLINK, fd, false);
  *(__u32*)(item + 1) = value;
  close_item(state, item, sizeof value);
  return value;
}
