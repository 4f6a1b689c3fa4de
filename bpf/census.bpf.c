// SPDX-License-Identifier: MIT OR GPL-2.0
// For --blocked: what /proc does not tell of threads and descriptors. See pfx/blocked/census.hpp.

#include "census.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "pfx/blocked/census.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { S_IFMT = 0170000, S_IFIFO = 0010000, S_IFCHR = 0020000, S_IFSOCK = 0140000 };
enum { FMODE_READ = 1, FMODE_WRITE = 2, FMODE_PATH = 0x4000 };
enum { PIPEFS_MAGIC = 0x50495045, TCP_LISTEN = 10, SOCK_DEAD_BIT = 1, SIGCHLD = 17 };
enum { MOST_SLEEPERS = 1 << 16, LONG_QUEUE = 16, LARGEST_KERNEL_STACK = 1 << 17 };

// The address of `field` in the `struct type` at `address`, and the reverse.
#define MEMBER(address, type, field) ((__u64)(address) + bpf_core_field_offset(struct type, field))
#define HOLDER(address, type, field) \
  ((const struct type*)((__u64)(address) - (__u64)bpf_core_field_offset(struct type, field)))
// Whether the kernel has this field, and it is not zero.
#define IS_SET(pointer, field) \
  (bpf_core_field_exists((pointer)->field) && BPF_CORE_READ(pointer, field))

__u32 look = 0;  // counts the censuses, so that the map need not be cleared between them

struct sleep {
  struct pfx_channel channel;
  __u64 look;
};

// By task. A long queue has an entry too once it has been walked, since many descriptors share it.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 2 * MOST_SLEEPERS);
  __type(key, __u64);
  __type(value, struct sleep);
} sleeps SEC(".maps");

// The verifier allows no arithmetic on a pointer whose type it knows.
static __always_inline const void* plain_address(const void* pointer) {
  const void* address = 0;
  bpf_probe_read_kernel(&address, sizeof address, &pointer);
  return address;
}

static __always_inline __u64 next_of(__u64 node) {
  return (__u64)BPF_CORE_READ((const struct list_head*)node, next);
}

static __always_inline const struct sleep* sleep_of(__u64 key) {
  const struct sleep* sleep = bpf_map_lookup_elem(&sleeps, &key);
  return sleep && sleep->look == look ? sleep : 0;
}

static __always_inline __u32 level_of(const struct task_struct* task) {
  return BPF_CORE_READ(task, thread_pid, level);
}

static __always_inline const struct upid* id_of(const struct task_struct* task, __u64 level) {
  return (const void*)MEMBER(BPF_CORE_READ(task, thread_pid), pid, numbers) +
         level * bpf_core_type_size(struct upid);
}

// The iterators visit only the tasks that the tracer's pid namespace can see.
static __always_inline __u32 outer_id(const struct task_struct* task) {
  const struct upid* id = id_of(task, level_of((const void*)bpf_get_current_task()));
  return BPF_CORE_READ(id, nr);
}

static __always_inline __u32 inner_id(const struct task_struct* task) {
  const struct upid* id = id_of(task, level_of(task));
  return BPF_CORE_READ(id, nr);
}

struct queue_walk {
  struct sleep sleep;
  __u64 head, node;
};

static long note_next_sleeper(__u32 index, struct queue_walk* walk) {
  const __u64 node = next_of(walk->node);
  if (!node || node == walk->head || node == walk->node) return 1;
  walk->node = node;
  // A sleeper's entry lies on its own stack. Those of poll and epoll name no task.
  const struct wait_queue_entry* entry = HOLDER(node, wait_queue_entry, entry);
  const struct task_struct* task = BPF_CORE_READ(entry, private);
  if (task && node - (__u64)BPF_CORE_READ(task, stack) < LARGEST_KERNEL_STACK) {
    bpf_map_update_elem(&sleeps, &task, &walk->sleep, BPF_ANY);
  }
  return 0;
}

static __noinline void note_sleepers(__u64 queue, const struct pfx_channel* channel) {
  const __u64 head = MEMBER(queue, wait_queue_head, head);
  if (next_of(head) == head || sleep_of(head)) return;
  struct queue_walk walk = {{*channel, look}, head, head};
  if (bpf_loop(MOST_SLEEPERS, note_next_sleeper, &walk, 0) > LONG_QUEUE) {
    bpf_map_update_elem(&sleeps, &head, &walk.sleep, BPF_ANY);
  }
}

static __always_inline void describe_pipe(struct pfx_census_descriptor* out,
                                          const struct file* file) {
  const struct pipe_inode_info* pipe = BPF_CORE_READ(file, private_data);
  const bool is_unnamed = BPF_CORE_READ(file, f_inode, i_sb, s_magic) == PIPEFS_MAGIC;
  out->channel.kind = is_unnamed ? PFX_CHANNEL_PIPE : PFX_CHANNEL_FIFO;
  out->channel.id = out->channel.peer = (__u64)pipe;
  out->pipe_readers = BPF_CORE_READ(pipe, readers);
  out->pipe_writers = BPF_CORE_READ(pipe, writers);
  struct pfx_channel end = out->channel;
  end.reads = true, end.writes = false;
  note_sleepers(MEMBER(pipe, pipe_inode_info, rd_wait), &end);
  end.reads = false, end.writes = true;
  note_sleepers(MEMBER(pipe, pipe_inode_info, wr_wait), &end);
}

// Until it is accepted, a connection's far end belongs to no file. But its `addr` is the listener's
// own pointer, so that pointer serves as the id of a listener.
static __always_inline void describe_unix_socket(struct pfx_channel* channel,
                                                 const struct sock* sock) {
  const struct unix_sock* own = (const void*)sock;
  const struct sock* peer = BPF_CORE_READ(own, peer);
  const bool listens = BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN;
  channel->kind = PFX_CHANNEL_UNIX;
  channel->id = listens ? (__u64)BPF_CORE_READ(own, addr) : (__u64)sock;
  if (peer && !(BPF_CORE_READ((struct sock_common___census*)peer, skc_flags) & SOCK_DEAD_BIT)) {
    channel->is_unaccepted = !BPF_CORE_READ(peer, sk_socket);
    channel->peer =
        channel->is_unaccepted ? (__u64)BPF_CORE_READ((struct unix_sock*)peer, addr) : (__u64)peer;
  }
  // Those that wait for room in this socket's backlog, or in its queue of datagrams.
  const struct pfx_channel senders = {
      .peer = channel->id, .kind = PFX_CHANNEL_UNIX, .is_unaccepted = listens};
  note_sleepers(MEMBER(sock, unix_sock___census, peer_wq.wait), &senders);
}

static __always_inline void describe_socket(struct pfx_census_descriptor* out,
                                            const struct file* file) {
  const struct socket* socket = BPF_CORE_READ(file, private_data);
  const struct sock* sock = BPF_CORE_READ(socket, sk);
  const __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
  if (family == AF_INET || family == AF_INET6) {
    out->channel.kind = PFX_CHANNEL_INET;
    out->channel.id = out->inode_number;
  } else if (bpf_core_type_exists(struct unix_sock) && family == AF_UNIX) {
    describe_unix_socket(&out->channel, sock);
  } else {
    return;
  }
  note_sleepers(MEMBER(socket, socket___census, wq.wait), &out->channel);
}

// Whatever its device number, a terminal's private data points back at its file.
static __always_inline void describe_terminal(struct pfx_channel* channel,
                                              const struct file* file) {
  const struct tty_file_private___census* data = BPF_CORE_READ(file, private_data);
  if (BPF_CORE_READ(data, file) != file) return;
  const struct tty_struct___census* tty = BPF_CORE_READ(data, tty);
  const struct tty_struct___census* peer = BPF_CORE_READ(tty, link);
  if (!peer || BPF_CORE_READ(peer, link) != tty) return;
  channel->kind = PFX_CHANNEL_TERMINAL;
  channel->id = (__u64)tty;
  channel->peer = (__u64)peer;
  note_sleepers(MEMBER(tty, tty_struct___census, read_wait), channel);
  note_sleepers(MEMBER(tty, tty_struct___census, write_wait), channel);
}

// Without the one that the iterator holds. `f_ref` counts from zero.
static __always_inline __u64 references_to(const void* file) {
  if (bpf_core_field_exists(struct file___census, f_ref)) {
    return BPF_CORE_READ((const struct file___census*)file, f_ref.refcnt.counter);
  }
  return BPF_CORE_READ((const struct file___before_6_13*)file, f_count.counter) - 1;
}

// It also notes the sleepers, so it must run before list_threads.
SEC("iter/task_file")
int list_descriptors(struct bpf_iter__task_file* context) {
  const struct task_struct* task = context->task;
  const struct file* typed_file = context->file;
  if (!task || !typed_file) return 0;
  const struct file* file = plain_address(typed_file);
  const __u32 mode = BPF_CORE_READ((const struct file___census*)file, f_mode);
  if (mode & FMODE_PATH) return 0;
  const struct inode* inode = BPF_CORE_READ(file, f_inode);
  struct pfx_census_descriptor out = {
      .channel = {.reads = !!(mode & FMODE_READ), .writes = !!(mode & FMODE_WRITE)},
      .file = (__u64)file,
      .inode = (__u64)inode,
      .inode_number = BPF_CORE_READ(inode, i_ino),
      .fd = context->fd,
      .may_be_locked = !!BPF_CORE_READ((const struct inode___census*)inode, i_flctx)};
  const __u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
  if (type == S_IFIFO) {
    describe_pipe(&out, file);
  } else if (type == S_IFSOCK) {
    describe_socket(&out, file);
  } else if (type == S_IFCHR) {
    describe_terminal(&out.channel, file);
  }
  if (out.channel.kind == PFX_CHANNEL_NONE && !out.may_be_locked) return 0;
  out.table = (__u64)BPF_CORE_READ(task, files);
  out.references = references_to(file);
  out.pid = outer_id(BPF_CORE_READ(task, group_leader));
  out.tid = outer_id(task);
  bpf_seq_write(context->meta->seq, &out, sizeof out);
  return 0;
}

static __always_inline void describe_registers(struct pfx_census_thread* out,
                                               struct task_struct* task) {
  const struct pt_regs* regs = (const void*)bpf_task_pt_regs(task);
#if defined(__TARGET_ARCH_x86)
  enum { TS_COMPAT = 0x2 };
  out->is_in_compat_call = !!(BPF_CORE_READ(task, thread_info.status) & TS_COMPAT);
  bpf_probe_read_kernel(out->saved_registers, sizeof out->saved_registers, regs);
#else
  enum { PSR_MODE32_BIT = 0x10 };
  out->is_in_compat_call = !!(BPF_CORE_READ(regs, pstate) & PSR_MODE32_BIT);
  const __u64 first = out->is_in_compat_call ? 0 : 19;
  bpf_probe_read_kernel(out->saved_registers, sizeof out->saved_registers,
                        (const __u64*)plain_address(regs) + first);
#endif
}

static __always_inline bool has_alarm(const struct signal_struct___census* process) {
  if (!bpf_core_field_exists(process->real_timer)) return false;
  const void* timer = (const void*)MEMBER(process, signal_struct___census, real_timer);
  if (bpf_core_field_exists(struct hrtimer___census, is_queued)) {
    return BPF_CORE_READ((const struct hrtimer___census*)timer, is_queued);
  }
  return BPF_CORE_READ((const struct hrtimer___with_state*)timer, state);
}

static __always_inline bool has_robust_list(const struct task_struct___census* task) {
  const struct task_struct___grouped* newer = (const void*)task;
  return IS_SET(task, robust_list) || IS_SET(task, compat_robust_list) ||
         IS_SET(newer, futex.robust_list) || IS_SET(newer, futex.compat_robust_list);
}

SEC("iter/task")
int list_threads(struct bpf_iter__task___census* context) {
  struct task_struct* task = context->task;
  if (!task || !BPF_CORE_READ(task, mm) || BPF_CORE_READ(task, flags) & PF_KTHREAD) return 0;
  const struct task_struct___census* more = plain_address(task);
  const struct task_struct* leader = BPF_CORE_READ(task, group_leader);
  const struct signal_struct___census* process = (const void*)BPF_CORE_READ(task, signal);
  const struct files_struct___census* table = (const void*)BPF_CORE_READ(task, files);
  const __u64 tracees = MEMBER(more, task_struct___census, ptraced);
  struct pfx_census_thread out = {
      .memory = (__u64)BPF_CORE_READ(task, mm),
      .table = (__u64)table,
      .exit_word = (__u64)BPF_CORE_READ(more, clear_child_tid),
      .pid = outer_id(leader),
      .tid = outer_id(task),
      .inner_tid = inner_id(task),
      .is_in_inner_namespace = level_of(task) != 0,
      .shares_table = BPF_CORE_READ(table, count.counter) > 1,
      .has_robust_list = has_robust_list(more),
      .has_alarm = has_alarm(process),
      .has_io_uring = IS_SET(task, io_uring),
      .has_tracees = next_of(tracees) != tracees,
      .adopts_orphans =
          inner_id(leader) == 1 || BPF_CORE_READ_BITFIELD_PROBED(process, is_child_subreaper),
      .ends_with_sigchld =
          BPF_CORE_READ((const struct task_struct___census*)leader, exit_signal) == SIGCHLD};
  describe_registers(&out, task);
  const struct sleep* sleep = sleep_of((__u64)more);
  if (sleep) out.sleeps_on = sleep->channel;
  bpf_seq_write(context->meta->seq, &out, sizeof out);
  return 0;
}

__u32 sought_id = 0;
bool is_ruled_out = false;

// The walk is kept here, where the verifier does not follow its values.
static const struct task_struct *walked_process, *walked_thread;

static __always_inline bool is_hidden(const struct task_struct* task) {
  const struct task_struct* tracer = (const void*)bpf_get_current_task();
  const __u32 level = level_of(tracer);
  const struct upid *theirs = id_of(task, level), *own = id_of(tracer, level);
  return level_of(task) < level || BPF_CORE_READ(theirs, ns) != BPF_CORE_READ(own, ns);
}

static __always_inline __u64 threads_of(const struct task_struct* task) {
  return MEMBER(BPF_CORE_READ(task, signal), signal_struct, thread_head);
}

// It goes round the ring of all processes, from the tracer's own and back to it.
static long look_at_next_thread(__u32 index, void* unused) {
  const struct task_struct* task = walked_thread;
  if (inner_id(task) == sought_id && !(BPF_CORE_READ(task, flags) & PF_KTHREAD) &&
      is_hidden(task)) {
    return 1;
  }
  __u64 node = next_of(MEMBER(task, task_struct, thread_node));
  if (node == threads_of(walked_process)) {
    node = next_of(MEMBER(walked_process, task_struct___census, tasks));
    walked_process = (const void*)HOLDER(node, task_struct___census, tasks);
    const struct task_struct* tracer = (const void*)bpf_get_current_task();
    is_ruled_out = walked_process == BPF_CORE_READ(tracer, group_leader);
    node = next_of(threads_of(walked_process));
  }
  walked_thread = HOLDER(node, task_struct, thread_node);
  return is_ruled_out || !node;
}

// Sets `is_ruled_out` if no thread outside the tracer's pid namespace knows itself by `sought_id`.
SEC("syscall")
int seek_hidden_thread(void* context) {
  const struct task_struct* tracer = (const void*)bpf_get_current_task();
  is_ruled_out = level_of(tracer) == 0;
  walked_thread = walked_process = BPF_CORE_READ(tracer, group_leader);
  if (!is_ruled_out) bpf_loop(PID_MAX_LIMIT, look_at_next_thread, 0, 0);
  return 0;
}
