/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The signal hooks.
//
// Without a ptracer, an ignored signal is never delivered and a fatal one arrives as SIGKILL, so
// those two are reported as they are sent.
#pragma once

#include "copies.h"
#include "interpreter.h"
#include "senders.h"
#include "signal_frames.h"
#include "stop_signals.h"
#include "thread.h"
#include "thread_group.h"

enum { TRACE_SIGNAL_DELIVERED = 0, TRACE_SIGNAL_IGNORED = 1, TRACE_SIGNAL_LOSE_INFO = 4 };

// `taker` is `task`, unless that passes the signal on. The state of such another thread is out of
// reach, since the verifier does not trust the pointer to it.
// If this were inlined, the record would lie in the hook's frame while the thread's stack is being
// copied, and the two would not fit in BPF's 512 bytes.
static __noinline void report_signal(struct task_struct* task, const struct task_struct* taker,
                                     int number, const void* info, __u16 flags) {
  if (task->tgid == status.held_pid || status.has_ended) return;
  const __u64 task_address = address_of(taker), info_address = address_of(info);
  struct {
    struct pfx_signal signal;
    struct pfx_item item;
    struct pfx_process_id sender;
  } record;
  struct pfx_signal* signal = &record.signal;
  *signal = (struct pfx_signal){};
  identify(&signal->header, task_address);
  if (!signal->header.tid) return;
  if (taker->pid != task->pid) {
    flags |= PFX_SIGNAL_PASSED_ON;
  } else {
    const struct thread_state* state = existing_state(task);
    if (state && state->unsent) return count(&status.lost_events);  // its name is out of date
    if (state) signal->header.sequence = state->call.header.sequence;
    if (state && state->in_call) flags |= PFX_SIGNAL_DURING_CALL;
    signal->instruction_pointer = instruction_pointer(user_registers(task));
  }
  signal->header.flags = flags;

  struct sent_info* sent = (struct sent_info*)signal->info;
  if (info_address == SEND_SIG_NOINFO) {
    const struct upid* receiver = innermost_id((const struct task_struct*)task_address);
    sent->code = SI_USER;
    sent->pid = pid_in_namespace(bpf_get_current_task(), BPF_CORE_READ(receiver, ns, ns.inum));
    sent->uid = bpf_get_current_uid_gid();
  } else if (info_address == SEND_SIG_PRIV) {
    sent->code = SI_KERNEL;
  } else {
    bpf_probe_read_kernel(signal->info, sizeof signal->info, (const void*)info_address);
  }
  sent->number = number;
  __u32 length = sizeof *signal;
  if (describes_ids() && (int)sent->pid > 0) {
    record.item = (struct pfx_item){sent->pid, sizeof record.sender, PFX_ITEM_PROCESS_ID};
    record.sender = (struct pfx_process_id){};
    look_up_id(&record.sender, task_address, sent->pid);
    length = sizeof record;
  }
  // A flood of signals must not use up the room kept for forks and exits.
  send_event(&signal->header, PFX_RECORD_SIGNAL, length, ORDINARY);
}

// One program serves both uses: with two on a tracepoint, detaching waits for a grace period.
SEC("hook/signal_generate")
int BPF_PROG(on_signal_sent, int number, const void* info, struct task_struct* task, int to_group,
             int result) {
  if (!is_first_to_run(ctx, PFX_HOOK_SIGNAL_SENT, bpf_get_current_task_btf())) return 0;
  if (settings.notes_stop_signals) note_stop_signal(number, task);
  if (explains_failures() && (result == TRACE_SIGNAL_DELIVERED || result == TRACE_SIGNAL_LOSE_INFO))
    note_sender(task, number, info);
  if (!settings.signals || number == SIGKILL || task->flags & PF_KTHREAD) return 0;
  const bool dying = task->signal->flags & SIGNAL_GROUP_EXIT;
  const bool unseen =
      result == TRACE_SIGNAL_IGNORED ? !dying : dying && task->signal->group_exit_code == number;
  if (!unseen) return 0;
  const struct task_struct* taker = task;
  if (dying && to_group && passes_signal_on(task, number)) taker = task->signal->curr_target;
  if (in_scope(taker)) report_signal(task, taker, number, info, PFX_SIGNAL_UNDELIVERED);
  return 0;
}

// Returns whether all of it was sent. Between calls, the thread's buffer is free.
static __always_inline bool send_stack_for_signal(struct task_struct* task) {
  struct thread_state* state = state_of(task);
  if (!state || state->in_call || task->tgid == status.held_pid) return false;
  keep_described(state, task);
  if (state->hidden) return false;
  struct pfx_header* header = &state->call.header;
  header->flags = PFX_CALL_OF_SIGNAL;
  header->gate = gate_of(task, 0);
  header->time_ns = bpf_ktime_get_ns();
  state->items_used = 0;
  state->dropped = NOT_DROPPED;
  reset_budget(state);
  run_plan(state, status.stack_plan, PFX_PHASE_ENTRY, 0);
  flush_items(state);
  return !state->dropped;
}

// Whether the signal's default action is to stop, and the kernel will take it.
static __always_inline bool will_stop(const struct task_struct* task, int number,
                                      const struct k_sigaction* action) {
  if (number == SIGSTOP) return true;
  return number > SIGSTOP && number <= SIGTTOU && !BPF_CORE_READ(action, sa.sa_handler) &&
         !(task->signal->flags & SIGNAL_UNKILLABLE) && !own_group_is_orphaned();
}

SEC("hook/signal_deliver")
int BPF_PROG(on_signal_delivered, int number, const void* info, const struct k_sigaction* action) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!is_first_to_run(ctx, PFX_HOOK_SIGNAL_DELIVERED, task)) return 0;
  if (number == SIGKILL || !in_scope(task) || status.has_ended) return 0;
  if (sees_only_exits()) push_signal_frame(state_of(task), task, action);
  if (!settings.signals) return 0;
  struct thread_state* state = existing_state(task);
  if (state && task->tgid != status.held_pid) {
    keep_described(state, task);
    is_known_to_reader(state);
  }
  const bool stops = will_stop(task, number, action);
  const bool has_stack = copies_stacks() &&
                         settings.signals_with_stacks >> ((number - 1) & 63) & 1 &&
                         send_stack_for_signal(task);
  report_signal(task, task, number, info,
                (stops ? PFX_SIGNAL_STOPS : 0) | (has_stack ? PFX_SIGNAL_HAS_STACK : 0));
  return 0;
}
