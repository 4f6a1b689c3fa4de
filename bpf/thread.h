/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Who a thread is, in the tracer's terms.
#pragma once

#include "arch.h"
#include "scope.h"
#include "send.h"
#include "storage.h"

static __always_inline void identify(struct pfx_header* header, __u64 task_address) {
  const struct task_struct* task = (const struct task_struct*)task_address;
  header->tid = tid_in_namespace(task_address, scope.pid_namespace);
  header->pid = pid_in_namespace(task_address, scope.pid_namespace);
  header->generation = BPF_CORE_READ(task, self_exec_id);
  header->time_ns = bpf_ktime_get_ns();
}

// Returns whether there was room. If not, the thread's next description stands in for this one.
static __always_inline bool send_description(struct thread_state* state, struct pfx_thread* thread,
                                             __u32 type) {
  const bool is_news = !state->unsent || type == PFX_RECORD_EXEC;
  if (state->unsent == PFX_RECORD_EXEC) {
    type = PFX_RECORD_EXEC;
    thread->related_tid = state->tid_before_exec;
    if (thread->related_tid != thread->header.tid) thread->header.flags = PFX_THREAD_ROWS_PENDING;
  }
  thread->header.type = type;
  thread->header.length = sizeof *thread;
  // A new program may be gone in a millisecond, and user space wants to look at it first.
  const bool sent = send(thread, sizeof *thread, type == PFX_RECORD_EXEC ? PROMPT : VITAL);
  if (!sent && is_news) count(&status.lost_events);
  state->unsent = sent ? 0 : type;
  state->tid_before_exec = thread->related_tid;
  return sent;
}

// Reads the thread at state->task_address afresh. Returns whether user space was told.
__noinline int describe_thread(struct thread_state* state, __u32 type, __u32 flags,
                               __u64 parent_address) {
  if (!state) return 0;
  const struct task_struct* task = (const struct task_struct*)state->task_address;
  struct pfx_thread thread = {};
  const __u32 old_tid = state->call.header.tid;
  identify(&state->call.header, state->task_address);
  if (!state->call.header.tid && !state->hidden) count(&status.hidden_threads);
  state->hidden = !state->call.header.tid;
  const __u64 cgroup_id = cgroup_id_of(task);
  // A new serial starts new rows in the summary. A rename does not get one, because some thread
  // pools rename a thread for every job, and would fill the table.
  if (!state->described || state->call.header.tid != old_tid || cgroup_id != state->cgroup_id) {
    state->serial = __sync_fetch_and_add(&status.last_serial, 1) + 1;
  }
  state->start_ns = BPF_CORE_READ(task, start_time);
  state->cgroups = (__u64)BPF_CORE_READ(task, cgroups);
  state->cgroup_id = cgroup_id;
  bpf_core_read(state->comm, sizeof state->comm, &task->comm);
  state->described = true;
  if (state->hidden) return 0;
  insert(&known_tids, BPF_CORE_READ(task, pid));

  const struct upid* inner = innermost_id(task);
  thread.header = state->call.header;
  thread.header.flags = flags;
  thread.header.gate = is_compat(state->task_address) ? PFX_GATE_COMPAT : PFX_GATE_NATIVE;
  // An exec leaves the new program's own gate behind, which also tells x32 apart.
  if (type == PFX_RECORD_EXEC) thread.header.gate = gate_of_current(bpf_get_current_task_btf());
  thread.related_tid = old_tid;
  thread.start_ns = state->start_ns;
  thread.cgroup_id = state->cgroup_id;
  thread.exe_inode = BPF_CORE_READ(task, mm, exe_file, f_inode, i_ino);
  thread.inner_tid = BPF_CORE_READ(inner, nr);
  thread.pid_namespace = BPF_CORE_READ(inner, ns, ns.inum);
  thread.inner_pid = pid_in_namespace(state->task_address, thread.pid_namespace);
  thread.uid = BPF_CORE_READ(task, cred, uid.val);
  thread.parent_pid =
      pid_in_namespace((__u64)BPF_CORE_READ(task, real_parent), scope.pid_namespace);
  thread.has_parent_pid = true;
  __builtin_memcpy(thread.comm, state->comm, sizeof thread.comm);
  if (parent_address) {
    thread.related_tid = tid_in_namespace(parent_address, scope.pid_namespace);
    thread.related_pid = pid_in_namespace(parent_address, scope.pid_namespace);
  }
  return send_description(state, &thread, type);
}

// A call must not be shown under an old name, so it waits for a description that found no room.
static __always_inline bool is_known_to_reader(struct thread_state* state) {
  return !state->unsent || describe_thread(state, PFX_RECORD_THREAD, 0, 0);
}

// For the notice that operations were not shown. Not on the path of a call.
static __always_inline void note_use_of_io_uring(const struct task_struct* task) {
  if (bpf_core_field_exists(task->io_uring) && task->io_uring) status.saw_io_uring = true;
}

// Reports the thread again if its name or cgroups have changed. Looking at every call costs three
// loads, and saves having hooks for renames and for moves.
static __always_inline void keep_described(struct thread_state* state, struct task_struct* task) {
  const __u64* comm = (const __u64*)task->comm;
  if (state->described && comm[0] == state->comm[0] && comm[1] == state->comm[1] &&
      (__u64)task->cgroups == state->cgroups) {
    return;
  }
  state->task_address = (__u64)task;
  describe_thread(state, PFX_RECORD_THREAD, 0, 0);
}
