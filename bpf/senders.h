/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Who sent a signal that can end a traced process. The sender need not be traced, and `kill` is
// gone within a millisecond, so its command line is taken as it sends.
#pragma once

#include "causes.h"
#include "pfx/records/failures.h"
#include "thread.h"

enum { SEND_SIG_NOINFO = 0, SEND_SIG_PRIV = 1 };
enum { SI_USER = 0, SI_QUEUE = -1, SI_TKILL = -6, SI_KERNEL = 0x80 };

// The start of a siginfo_t.
struct sent_info {
  int number, error, code, padding;
  __u32 pid, uid;
};

// A hook cannot read another process's memory. So the parent of a sender is noted here, and sends
// its own command line when it next returns from a call: in a shell, from its wait for `kill`.
enum { AWAITED_PARENTS = 64 };
struct awaited_parent {
  __u32 id;  // in the initial pid namespace; 0 once it has answered
  struct pfx_header receiver;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, AWAITED_PARENTS);
  __type(key, __u32);
  __type(value, struct awaited_parent);
} awaited_parents SEC(".maps");

static __always_inline struct awaited_parent* awaited_parent_slot(__u32 id) {
  const __u32 slot = id % AWAITED_PARENTS;
  return bpf_map_lookup_elem(&awaited_parents, &slot);
}

static __always_inline __u64 own_command_bytes(void) {
  const struct task_struct* task = (const void*)bpf_get_current_task();
  return BPF_CORE_READ(task, mm, arg_end) - BPF_CORE_READ(task, mm, arg_start);
}

static __always_inline __u32 padded_command_bytes(__u64 length) {
  return length < PFX_SENDER_COMMAND_BYTES ? (length + 7) & ~7ULL : PFX_SENDER_COMMAND_BYTES;
}

// Returns how many bytes it copied.
static __always_inline __u32 copy_own_command(void* to, __u64 length) {
  const struct task_struct* task = (const void*)bpf_get_current_task();
  KEEP(length);
  if (length > PFX_SENDER_COMMAND_BYTES) length = PFX_SENDER_COMMAND_BYTES;
  KEEP(length);
  const void* start = (const void*)BPF_CORE_READ(task, mm, arg_start);
  return bpf_probe_read_user(to, length, start) ? 0 : length;
}

static __always_inline void describe_sender(struct pfx_sent_signal* sent, __u64 command_bytes) {
  const struct task_struct* sender = (const void*)bpf_get_current_task();
  const struct task_struct* parent = BPF_CORE_READ(sender, real_parent, group_leader);
  sent->sender_pid = pid_in_namespace((__u64)sender, scope.pid_namespace);
  sent->sender_uid = bpf_get_current_uid_gid();
  if (!sent->sender_pid) return;
  BPF_CORE_READ_STR_INTO(&sent->sender_comm, sender, group_leader, comm);
  sent->command_bytes = copy_own_command(sent + 1, command_bytes);
  if (command_bytes > PFX_SENDER_COMMAND_BYTES) sent->header.flags |= PFX_SENT_COMMAND_IS_CUT;

  sent->parent_pid = pid_in_namespace((__u64)parent, scope.pid_namespace);
  if (!sent->parent_pid) return;
  BPF_CORE_READ_STR_INTO(&sent->parent_comm, parent, comm);
  const __u32 id = BPF_CORE_READ(parent, tgid);
  struct awaited_parent* awaited = awaited_parent_slot(id);
  if (!awaited || sent->sender_pid == sent->header.pid) return;
  awaited->receiver = sent->header;
  awaited->id = id;
}

// The record is built where it will be read, since it fits neither the stack nor a thread's state.
// `info` is as the tracepoint has it.
__noinline int report_sender(__u64 receiver, int number, __u64 info, __u32 flags) {
  if (!explains_failures()) return 0;
  struct pfx_header header = {.type = PFX_RECORD_SENT_SIGNAL, .flags = flags};
  identify(&header, receiver);
  if (!header.tid) return 0;
  const __u64 command_bytes = flags & PFX_SENT_BY_PROCESS ? own_command_bytes() : 0;
  header.length = sizeof(struct pfx_sent_signal) + padded_command_bytes(command_bytes);
  // A flood of other signals must not use up the room kept for forks and exits.
  struct pfx_sent_signal* sent = reserve(header.length, sizeof *sent + PFX_SENDER_COMMAND_BYTES,
                                         number == SIGKILL ? VITAL : ORDINARY);
  if (!sent) {
    count(&status.lost_events);
    return 0;
  }
  sent->header = header;
  if (info > SEND_SIG_PRIV) bpf_probe_read_kernel(sent->info, sizeof sent->info, (const void*)info);
  ((struct sent_info*)sent->info)->number = number;
  if (info == SEND_SIG_PRIV) ((struct sent_info*)sent->info)->code = SI_KERNEL;
  if (flags & PFX_SENT_BY_PROCESS) describe_sender(sent, command_bytes);
  publish(sent, header.time_ns);
  return 0;
}

// By default SIGCHLD, SIGCONT, the four that stop, SIGURG and SIGWINCH end no process.
static __always_inline bool can_end_process(int number) {
  return (number < SIGCHLD || number > SIGURG) && number != SIGWINCH;
}

// For a signal that the current task has queued for `receiver`.
static __always_inline void note_sender(const struct task_struct* receiver, int number,
                                        const void* info) {
  if (!can_end_process(number) || !in_scope(receiver) || status.has_ended) return;
  const __u64 info_address = address_of(info);
  int code = info_address == SEND_SIG_NOINFO ? SI_USER : SI_KERNEL;
  if (info_address > SEND_SIG_PRIV)
    bpf_probe_read_kernel(&code, sizeof code, &((const struct sent_info*)info_address)->code);
  // With any other code, the current task is merely the one that an interrupt found running.
  const bool is_from_process = (code == SI_USER || code == SI_QUEUE || code == SI_TKILL) &&
                               !(bpf_get_current_task_btf()->flags & PF_KTHREAD);
  report_sender(address_of(receiver), number, info_address,
                is_from_process ? PFX_SENT_BY_PROCESS : 0);
}

// For a process's last thread. The OOM killer marks its victim only after it has sent the signal.
static __always_inline void note_oom_kill(const struct task_struct* task) {
  const struct signal_struct___limited* group = (const void*)address_of(task->signal);
  if (BPF_CORE_READ(group, oom_mm))
    report_sender(address_of(task), SIGKILL, SEND_SIG_PRIV, PFX_SENT_BY_OOM_KILLER);
}

__noinline int send_parent_command(void) {
  if (!explains_failures()) return 0;
  struct awaited_parent* awaited = awaited_parent_slot(bpf_get_current_task_btf()->tgid);
  if (!awaited) return 0;
  awaited->id = 0;
  const __u64 command_bytes = own_command_bytes(), now_ns = bpf_ktime_get_ns();
  const __u32 length = sizeof(struct pfx_finding) + padded_command_bytes(command_bytes);
  struct pfx_finding* found = reserve(length, sizeof *found + PFX_SENDER_COMMAND_BYTES, ORDINARY);
  if (!found) return 0;
  found->header = awaited->receiver;
  found->header.length = length;
  found->header.type = PFX_RECORD_FINDING;
  found->header.flags = 0;
  found->header.time_ns = now_ns;
  found->kind = PFX_FINDING_PARENT_COMMAND;
  found->pid = pid_in_namespace(bpf_get_current_task(), scope.pid_namespace);
  found->text_bytes = copy_own_command(found + 1, command_bytes);
  found->is_cut = command_bytes > PFX_SENDER_COMMAND_BYTES;
  publish(found, now_ns);
  return 0;
}

// At the exit of every call on the machine.
static __always_inline void answer_if_awaited(const struct task_struct* task) {
  const struct awaited_parent* awaited = awaited_parent_slot(task->tgid);
  if (awaited && awaited->id == task->tgid) send_parent_command();
}
