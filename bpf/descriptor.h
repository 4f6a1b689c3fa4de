/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What a descriptor refers to at the time of the call.
#pragma once

#include "items.h"
#include "paths.h"
#include "pfx/records/descriptor.h"
#include "socket_state.h"
#include "thread.h"

enum { AT_FDCWD = -100, SHORT_NAME_WORDS = 4, STEPS_AT_A_TIME = 8 };
enum { S_IFMT = 0170000, S_IFCHR = 0020000, S_IFSOCK = 0140000 };
enum { PTMX_DEVICE = 5 << 20 | 2, EFD_SEMAPHORE = 1 };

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

// As add_name, but without a helper call for a short name.
static __always_inline bool add_name_of(struct thread_state* state, __u64 dentry,
                                        const void* name) {
  if (!settings.reads_directly) return add_name(state, name);
  __u64 length = TYPED(dentry, dentry)->d_name.len;
  KEEP(length);
  if (!length || length > SHORT_NAME_WORDS * 8) return add_name(state, name);
  char* room = room_for_name(state);
#pragma unroll
  for (int word = 0; word < SHORT_NAME_WORDS; word++)
    ((__u64*)room)[word] = direct_word(name + word * 8);
  // Ends the name, and wipes the kernel's bytes from what may become the item's padding.
  *(__u64*)(room + length) = *(__u64*)(room + length + 8) = 0;
  state->walk_length += length + 1;
  return true;
}

static __always_inline void end_names(struct thread_state* state) {
  *room_for_name(state) = 0;
  state->walk_length++;
}

// Adds one name of the path, or the empty one that ends it. Returns whether there are more.
static __always_inline bool climb_inline(struct thread_state* state) {
  const __u64 dentry = READ_ONCE(state->walk.dentry);
  const void* name = 0;
  const enum path_step step = step_up(&state->walk, &name);
  if (step == PATH_ENDED) end_names(state);
  return step == PATH_PASSED_NAME ? add_name_of(state, dentry, name) : step == PATH_CROSSED_MOUNT;
}

// Takes several steps at a time, since a call of a function costs more than a step.
__noinline int climb(struct thread_state* state) {
  if (!state || !labels_descriptors()) return false;
#pragma nounroll
  for (__u64 step = 0; step < STEPS_AT_A_TIME; step++) {
    if (!climb_inline(state)) return false;
    asm volatile("" ::: "memory");  // or the verifier would track the walk, and follow every path
  }
  return true;
}

static long climb_on(__u32 index, struct thread_state** state) {
  (*state)->budget.path_steps += STEPS_AT_A_TIME;
  return is_zero(climb(*state));
}

// A peer that has closed has lost its inode, so the latest ones seen are kept. An entry holds the
// low half of a socket's inode, and below that its peer's.
enum { KNOWN_PEERS = 1024 };
__u64 known_peers[KNOWN_PEERS];

static __always_inline __u64 peer_of(const struct unix_sock* socket, __u32 inode) {
  const struct sock* peer = BPF_CORE_READ(socket, peer);
  if (!peer) return 0;
  const __u64 peer_inode = BPF_CORE_READ(peer, sk_socket, file, f_inode, i_ino);
  __u64* const entry = &known_peers[inode % KNOWN_PEERS];
  const __u64 known = READ_ONCE(*entry), now = (__u64)inode << 32 | (__u32)peer_inode;
  if (!peer_inode) return known >> 32 == inode ? (__u32)known : 0;
  if (known != now) *entry = now;
  return peer_inode;
}

// Copies the socket's name to `offset` in the endpoints' one. Returns its length, or 0 for none.
static __always_inline __u8 read_unix_name(struct pfx_endpoints* ends, __u64 offset, __u64 socket) {
  const __u64 address = socket ? WORD_OF(unix_sock, socket, addr) : 0;
  if (!address) return 0;
  __u64 length = (__u32)WORD_OF(unix_address, address, len) - sizeof(short);
  KEEP(length);
  if (length > sizeof ends->name || offset + length > sizeof ends->name) return 0;
  const __u64 name = address + bpf_core_field_offset(struct unix_address, name) + sizeof(short);
  return bpf_probe_read_kernel(ends->name + offset, length, (const void*)name) ? 0 : length;
}

static __always_inline void read_unix_endpoints(struct pfx_endpoints* ends, __u64 inode,
                                                const struct unix_sock* socket) {
  if (!bpf_core_type_exists(struct unix_sock)) return;
  ends->peer = peer_of(socket, inode);
  ends->name_length = read_unix_name(ends, 0, (__u64)socket);
  ends->peer_name_length =
      read_unix_name(ends, READ_ONCE(ends->name_length), WORD_OF(unix_sock, socket, peer));
}

static __always_inline void read_endpoints(struct pfx_endpoints* ends, __u64 inode,
                                           const struct socket* open) {
  const struct sock* socket = FIELD(socket, open, sk);
  const struct sock_common* common = (const struct sock_common*)socket;
  __builtin_memset(ends, 0, sizeof *ends);
  const __u16 family = ends->family = FIELD(sock_common, common, skc_family);
  ends->protocol = FIELD(sock, socket, sk_protocol);
  ends->state = FIELD(sock_common, common, skc_state);
  if (family == AF_UNIX) return read_unix_endpoints(ends, inode, (const struct unix_sock*)socket);
  if (family == AF_NETLINK && bpf_core_type_exists(struct netlink_sock)) {
    ends->peer = BPF_CORE_READ((const struct netlink_sock*)socket, portid);
  }
  if (family != AF_INET && family != AF_INET6) return;
  ends->local_port = FIELD(sock_common, common, skc_num);
  ends->remote_port = __builtin_bswap16(FIELD(sock_common, common, skc_dport));
  if (family == AF_INET) {
    *(__be32*)ends->local = FIELD(sock_common, common, skc_rcv_saddr);
    *(__be32*)ends->remote = FIELD(sock_common, common, skc_daddr);
  } else if (bpf_core_field_exists(common->skc_v6_daddr)) {
    bpf_core_read(ends->local, sizeof ends->local, &common->skc_v6_rcv_saddr);
    bpf_core_read(ends->remote, sizeof ends->remote, &common->skc_v6_daddr);
  }
}

// Adds to the label that is open. Inlined, its stack would count towards that of a path's walk,
// which has none to spare on Linux 6.1.
__noinline int describe_socket(struct thread_state* state, __u64 address) {
  if (!state || !labels_descriptors()) return 0;
  struct pfx_descriptor* head = (void*)(current_item(state) + 1);
  head->flags |= PFX_DESCRIPTOR_ENDPOINTS;
  read_endpoints((struct pfx_endpoints*)(head + 1), head->inode, (const void*)address);
  read_socket_state(head, (const void*)address, state->call.entry_ns);
  state->walk_length += sizeof(struct pfx_endpoints);
  return 0;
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
    read_pid(head, (const void*)address_of(data));
  }
}

static __always_inline void describe_pseudo_file(struct thread_state* state,
                                                 struct pfx_descriptor* head,
                                                 const struct dentry* dentry, const void* data) {
  const void* name = FIELD(dentry, dentry, d_name.name);
  head->flags = PFX_DESCRIPTOR_PSEUDO;
  if (head->filesystem == PFX_SOCKFS && data) {
    describe_socket(state, address_of(data));
  } else if (head->filesystem == PFX_ANON_INODE_FS && data) {
    read_anonymous(head, name, data);
  } else if (head->filesystem == PFX_PIDFS) {
    read_pid(head, BPF_CORE_READ(dentry, d_inode, i_private));
  } else if (head->filesystem == PFX_NSFS) {
    const struct ns_common* namespace = BPF_CORE_READ(dentry, d_inode, i_private);
    add_name(state, BPF_CORE_READ(namespace, ops, name));
    return end_names(state);
  }
  add_name_of(state, (__u64)dentry, name);
  end_names(state);
}

static __always_inline const struct file* file_of(const struct task_struct* task, int fd) {
  const bool is_direct = settings.reads_directly;
  const struct fdtable* table =
      is_direct ? TYPED(task_struct, task)->files->fdt : BPF_CORE_READ(task, files, fdt);
  if ((__u32)fd >= (is_direct ? table->max_fds : BPF_CORE_READ(table, max_fds))) return 0;
  return (const void*)kernel_word((is_direct ? table->fd : BPF_CORE_READ(table, fd)) + (__u32)fd);
}

// Where the descriptor's path starts; with no file, where that of the working directory does.
static __always_inline struct path_walk start_of_path(const struct task_struct* task,
                                                      const struct file* file) {
  if (file)
    return (struct path_walk){(__u64)FIELD(file, file, f_path.dentry),
                              (__u64)FIELD(file, file, f_path.mnt)};
  const struct path* path = (const void*)FIELD(task_struct, task, fs) +
                            bpf_core_field_offset(((struct fs_struct*)0)->pwd);
  return (struct path_walk){kernel_word((const void*)path + bpf_core_field_offset(path->dentry)),
                            kernel_word((const void*)path + bpf_core_field_offset(path->mnt))};
}

static __always_inline bool has_made_up_name(const struct dentry* dentry) {
  const void* operations = FIELD(dentry, dentry, d_op);
  return operations &&
         kernel_word(operations + bpf_core_field_offset(((struct dentry_operations*)0)->d_dname));
}

static __always_inline bool is_fixed_file(const struct thread_state* state, int fd) {
  return state->has_fixed_file && fd == (int)state->call.args[0];
}

// Labels `known_file` under the number `fd`; without one, the descriptor's own, if it is open.
__noinline int capture_file(struct thread_state* state, int fd, __u64 known_file) {
  if (!state || !labels_descriptors()) return 0;
  const struct task_struct* task = (const struct task_struct*)state->task_address;
  const struct file* file =
      known_file || fd == AT_FDCWD ? (const void*)known_file : file_of(task, fd);
  if (state->phase == PFX_PHASE_ENTRY && is_fixed_file(state, fd)) file = (void*)state->fixed_file;
  if (fd != AT_FDCWD && !file) return 0;
  state->walk = start_of_path(task, file);
  const void* data = file ? FIELD(file, file, private_data) : 0;
  const struct dentry* dentry = (const void*)READ_ONCE(state->walk.dentry);
  const struct inode* inode = FIELD(dentry, dentry, d_inode);

  struct pfx_descriptor* head = (void*)(open_item(state, PFX_ITEM_DESCRIPTOR, fd, false) + 1);
  __builtin_memset(head, 0, sizeof *head);
  head->inode = FIELD(inode, inode, i_ino);
  head->filesystem = kernel_word((const void*)FIELD(inode, inode, i_sb) +
                                 bpf_core_field_offset(((struct super_block*)0)->s_magic));
  head->device = FIELD(inode, inode, i_rdev);
  head->mode = FIELD(inode, inode, i_mode);
  state->walk_fd = fd;
  state->walk_length = sizeof *head;

  if (has_made_up_name(dentry) && dentry != FIELD(vfsmount, state->walk.mount, mnt_root)) {
    describe_pseudo_file(state, head, dentry, data);
  } else {
    if (!FIELD(dentry, dentry, d_hash.pprev) && dentry != FIELD(dentry, dentry, d_parent)) {
      head->flags = PFX_DESCRIPTOR_DELETED;
    }
    if (data && (head->mode & S_IFMT) == S_IFCHR && head->device == PTMX_DEVICE &&
        bpf_core_type_exists(struct tty_file_private)) {
      head->detail = PFX_DETAIL_PTY;
      head->value = BPF_CORE_READ((const struct tty_file_private*)data, tty, index);
    }
    struct thread_state* walker = state;
    if (climb(state)) bpf_loop(MAX_PATH_STEPS / STEPS_AT_A_TIME, climb_on, &walker, 0);
  }
  close_item(state, current_item(state), state->walk_length);
  return 0;
}

static __always_inline void capture_descriptor(struct thread_state* state, int fd) {
  capture_file(state, fd, 0);
}

// As file_of, but what the current task points to can be read without a helper.
static __always_inline const struct file* own_file_of(int fd) {
  const struct fdtable* table = bpf_get_current_task_btf()->files->fdt;
  return (__u32)fd < table->max_fds ? (const void*)kernel_word(table->fd + (__u32)fd) : 0;
}

// Runs for every send and receive, so other sockets are dismissed in as few reads as can be.
__noinline __u32 capture_netlink(struct thread_state* state, int fd, bool is_own) {
  if (!state || !bpf_core_type_exists(struct netlink_sock) || is_fixed_file(state, fd)) return 0;
  const struct file* file =
      is_own ? own_file_of(fd) : file_of((const struct task_struct*)state->task_address, fd);
  const struct socket* open = FIELD(file, file, private_data);
  const struct sock* socket = FIELD(socket, open, sk);
  if (FIELD(sock, socket, __sk_common.skc_family) != AF_NETLINK) return 0;
  if (BPF_CORE_READ(open, file) != file) return 0;  // another kind of file's data

  const __u32 value = 1 + BPF_CORE_READ(socket, sk_protocol);
  if (state->rereading) return value;
  struct pfx_item* item = open_item(state, PFX_ITEM_NETLINK, fd, false);
  *(__u32*)(item + 1) = value;
  close_item(state, item, sizeof value);
  return value;
}
