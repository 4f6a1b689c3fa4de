/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The fork, exec and exit hooks.
#pragma once

#include "calls.h"
#include "command.h"
#include "cpu_time.h"
#include "direct.h"
#include "uring_silent.h"

static __always_inline int note_fork(void* context, struct task_struct* parent,
                                     struct task_struct* child) {
  if (!is_first_to_run(context, PFX_HOOK_FORK, child)) return 0;
  scope_on_fork(parent, child);
  if (!in_scope(child) || status.has_ended) return 0;
  struct thread_state* state = in_scope(parent) ? existing_state(parent) : 0;
  if (state && is_known_to_reader(state)) announce_own_call(state);

  // Without storage, the child is described at its first call instead.
  state = state_of(child);
  if (!state) return 0;
  state->task_address = (__u64)child;
  describe_thread(state, PFX_RECORD_THREAD, PFX_THREAD_FORKED, address_of(parent));
  if (accounts_time() && !is_kernel_worker(child)) open_account(child);
  return 0;
}

SEC("hook/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct* parent, struct task_struct* child) {
  return note_fork(ctx, parent, child);
}

SEC("perf/sched_process_fork")
int perf_fork(struct trace_event_raw_sched_process_fork* event) {
  struct task_struct* child = task_from_pid(event->child_pid);
  if (!child) return PASS_ON;
  note_fork(event, bpf_get_current_task_btf(), child);
  task_release(child);
  return PASS_ON;
}

// For begin_unseen_call(), in place of a result.
enum { UNFINISHED = -1 };

// Linux 6.10 and later: the arguments have been faulted in, and the old memory is still there.
static __always_inline int prepare_exec(void* context, struct task_struct* task) {
  if (!is_first_to_run(context, PFX_HOOK_PREPARE_EXEC, task)) return 0;
  if (!is_or_was_in_scope(task) || status.has_ended) return 0;
  struct thread_state* state = sees_only_exits() ? state_of(task) : existing_state(task);
  if (sees_only_exits() && begin_unseen_call(state, UNFINISHED) && state) {
    // The kernel itself starts some programs, with no call.
    state->in_call = state->rule.flags & PFX_RULE_EXECS;
    if (state->in_call) run_plan(state, state->rule.entry_plan, PFX_PHASE_ENTRY, 0);
  }
  if (!state || !state->in_call) return 0;
  reread_inputs(state);
  state->faulted = false;
  // The exec is about to end the other threads' calls, so it must stand before them.
  if (task->signal->nr_threads > 1) announce_own_call(state);
  return 0;
}

SEC("hook/sched_prepare_exec")
int BPF_PROG(on_prepare_exec, struct task_struct* task) { return prepare_exec(ctx, task); }

SEC("perf/sched_prepare_exec")
int perf_prepare_exec(void* event) {
  prepare_exec(event, bpf_get_current_task_btf());
  return PASS_ON;
}

// For older kernels: the path, at least, survives in the kernel's own copy.
static __always_inline void copy_exec_path(struct thread_state* state,
                                           const struct linux_binprm* program) {
  const char* path = program->filename;
  // execveat's first argument is a descriptor, and no path lies in the lowest pages.
  const __u64 first = state->call.args[0];
  const bool at = first < 0x10000 || (__s32)first == -100;
  const __u64 address = at ? state->call.args[1] : first;
  __u64 skip = 0;
  if (program->fdpath) {  // "/dev/fd/N/path"
    skip = sizeof "/dev/fd/N";
    for (__u32 limit = 10; limit <= 100000; limit *= 10) skip += (__u32)first >= limit;
  }
  char before = '/';
  if (skip) bpf_probe_read_kernel(&before, 1, (const char*)(address_of(path) + skip - 1));
  if (before != '/') return;

  state->phase = PFX_PHASE_ENTRY;
  for (__u64 done = 0; done < SMALLEST_PAGE; done += CHUNK_BYTES) {
    struct pfx_item* item = open_item(state, PFX_ITEM_MEMORY, address + done, done);
    const long copied = bpf_probe_read_kernel_str(item + 1, CHUNK_BYTES + 1,
                                                  (const char*)(address_of(path) + skip + done));
    if (copied <= 0) return;
    close_item(state, item, copied > CHUNK_BYTES ? CHUNK_BYTES : copied);
    if (copied <= CHUNK_BYTES) return;
  }
}

static __always_inline void end_thread(struct thread_state* state, __u16 flags, __u32 exit_status) {
  if (state->hidden) return;
  struct pfx_exit exit = {state->call.header, exit_status, state->call.lost};
  exit.cpu_ns = own_thread_cpu_ns() ?: 1;
  if (flags & PFX_EXIT_LAST_THREAD) exit.process_cpu_ns = exit.cpu_ns + other_threads_cpu_ns();
  exit.header.flags = flags;
  exit.header.time_ns = bpf_ktime_get_ns();
  send_event(&exit.header, PFX_RECORD_EXIT, sizeof exit, VITAL);
}

// The reader is waiting to learn that nothing is left to trace.
static __always_inline void wake_if_last(__u64 targets_before) {
  if (!targets_before || READ_ONCE(status.live_targets)) return;
  wake_reader();
}

static __always_inline void leave_scope(const struct task_struct* task, bool whole_process) {
  const __u64 targets_before = READ_ONCE(status.live_targets);
  scope_on_leave(task, whole_process);
  wake_if_last(targets_before);
}

// `program` may be null.
static __always_inline int note_exec(void* context, struct task_struct* task, int old_tid,
                                     const struct linux_binprm* program) {
  if (!is_first_to_run(context, PFX_HOOK_EXEC, task)) return 0;
  scope_on_exec(task, old_tid);
  const bool is_launch = task->tgid == status.launched_pid;
  if (is_launch) status.held_pid = status.launched_pid = 0;
  if (!is_or_was_in_scope(task)) return 0;
  struct thread_state* state = move_to_storage(task, old_tid);
  if (status.has_ended) return 0;
  if (!state) {
    count(&status.lost_events);
    return 0;
  }
  if (program && state->in_call && state->faulted) copy_exec_path(state, program);
  state->faulted = false;  // the memory that it pointed into is gone
  state->signal_frames = 0;
  announce_own_call(state);
  // A thread that takes its leader's id has finished with the rows under its own.
  const bool rows_pending = old_tid != task->pid && !hand_over_rows(state);
  state->task_address = (__u64)task;
  describe_thread(state, PFX_RECORD_EXEC, rows_pending ? PFX_THREAD_ROWS_PENDING : 0, 0);
  send_command(state, task, COMMAND_AT_EXEC, own_copy(context, PFX_HOOK_EXEC));
  if (copies_stacks()) mappings_at_exec();

  if (!is_launch && settings.detach_on_exec && selected_by_id(task)) {
    state->in_call = false;
    if (accounts_time()) close_account(state);
    const __u16 rows = hand_over_rows(state) ? 0 : PFX_EXIT_ROWS_PENDING;
    end_thread(state, PFX_EXIT_DETACHED | PFX_EXIT_LAST_THREAD | rows, 0);
    erase(&known_tids, task->pid);
    leave_scope(task, true);
  }
  return 0;
}

SEC("hook/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct* task, int old_tid, const struct linux_binprm* program) {
  return note_exec(ctx, task, old_tid, program);
}

SEC("perf/sched_process_exec")
int perf_exec(struct trace_event_raw_sched_process_exec* event) {
  note_exec(event, bpf_get_current_task_btf(), event->old_pid, 0);
  return PASS_ON;
}

// Seccomp ends a single thread before the entry hook. When it kills the whole process it sends a
// signal, and the call passes the exit hook.
static __always_inline bool was_ended_by_seccomp(const struct task_struct* task) {
  return bpf_core_field_exists(task->seccomp.mode) && task->seccomp.mode == SECCOMP_MODE_DEAD &&
         !(task->flags & PF_SIGNALED);
}

static __always_inline bool has_called_exit_unseen(struct task_struct* task) {
  if (!sees_only_exits()) return false;
  const struct pt_regs* regs = user_registers(task);
  return flags_of(task, regs, number_in(regs)) & PFX_RULE_NEVER_RETURNS;
}

// Reports the call that the thread died in, if that did not pass the exit hook.
static __always_inline void end_last_call(struct thread_state* state, struct task_struct* task) {
  if (state->in_call && !ends_own_call(state, user_registers(task), state->rule.flags))
    abandon_call(state);
  if (!state->in_call) {
    if (!settings.stream || !(was_ended_by_seccomp(task) || has_called_exit_unseen(task))) return;
    if (!begin_unseen_call(state, UNFINISHED)) return;
    // On older kernels the memory is gone by now, and a read might reach another process's.
    if (BPF_CORE_READ(task, mm)) run_plan(state, state->rule.entry_plan, PFX_PHASE_ENTRY, 0);
  }
  state->in_call = false;
  state->call.header.flags |= PFX_CALL_NO_RETURN;
  state->call.header.time_ns = bpf_ktime_get_ns();
  end_call(state, true);
}

// Returns whether it was the last of its process.
static __always_inline bool report_exit(void* context, struct thread_state* state,
                                        struct task_struct* task) {
  keep_described(state, task);
  end_last_call(state, task);
  if (accounts_time()) close_account(state);
  find_silent_ends_at_exit();
  if (!READ_ONCE(task->signal->live.counter))
    send_title(state, task, own_copy(context, PFX_HOOK_EXIT));
  __u16 flags = hand_over_rows(state) ? 0 : PFX_EXIT_ROWS_PENDING;
  if (leaves_last()) flags |= PFX_EXIT_LAST_THREAD;
  if (explains_failures() && flags & PFX_EXIT_LAST_THREAD) note_oom_kill(task);
  const struct signal_struct* group = task->signal;
  if (task->pid == task->tgid && group->group_exec_task) flags |= PFX_EXIT_SUPERSEDED;
  if (scope_is_dynamic() && !in_scope(task)) flags |= PFX_EXIT_DETACHED;
  int own_status = task->exit_code, group_status = group->group_exit_code;
  KEEP(own_status);
  KEEP(group_status);
  end_thread(state, flags, group->flags & SIGNAL_GROUP_EXIT ? group_status : own_status);
  return flags & PFX_EXIT_LAST_THREAD;
}

// A worker of the kernel's that has submitted no operation is no part of the trace. If it outlives
// the threads that are, user space learns from it only that the process is gone.
static __always_inline bool end_unshown_worker(struct task_struct* task) {
  if (!leaves_last()) return false;
  struct pfx_exit exit = {.header.flags = PFX_EXIT_LAST_THREAD};
  identify(&exit.header, address_of(task));
  if (exit.header.tid) send_event(&exit.header, PFX_RECORD_EXIT, sizeof exit, VITAL);
  return true;
}

static __always_inline int note_exit(void* context, struct task_struct* task) {
  if (!is_first_to_run(context, PFX_HOOK_EXIT, task)) return 0;
  if (!is_or_was_in_scope(task) || task->flags & PF_KTHREAD) return 0;
  note_use_of_io_uring(task);
  struct thread_state* state = move_to_storage(task, task->pid);
  if (!state) count(&status.lost_events);
  if (!state || status.has_ended) {
    leave_scope(task, leaves_last());
  } else {
    const bool is_shown = state->described || !is_kernel_worker(task);
    leave_scope(task, is_shown ? report_exit(context, state, task) : end_unshown_worker(task));
  }
  return 0;
}

SEC("hook/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct* task) { return note_exit(ctx, task); }

SEC("perf/sched_process_exit")
int perf_exit(void* event) {
  note_exit(event, bpf_get_current_task_btf());
  return PASS_ON;
}
