/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The hooks of -e %faults, which send each major page fault as a call (pfx/records/faults.h).
#pragma once

#include "calls.h"
#include "faulted_file.h"

struct fault_start {
  __u64 address;
  __u64 time_ns;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct fault_start);
} fault_starts SEC(".maps");

// A thread may be inside a syscall, so a fault's record is built elsewhere. The program of a perf
// event is never preempted.
struct fault_workspace {
  struct thread_state state;
  __u64 events;  // how many major faults this CPU had seen at the last run
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct fault_workspace);
} fault_workspaces SEC(".maps");

// Every fault on the machine runs this, since only its end tells whether it is a major one.
SEC("event/page-faults")
int on_fault(struct bpf_perf_event_data* event) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!IS_FULL_OBJECT || !in_scope(task)) return 0;
  struct fault_start* start =
      bpf_task_storage_get(&fault_starts, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (start) *start = (struct fault_start){event->address, bpf_ktime_get_ns()};
  return 0;
}

// The kernel counts an event, but runs no program, while a task on its CPU is in a BPF map syscall.
static __always_inline void count_skipped_faults(struct bpf_perf_event_data* event,
                                                 struct fault_workspace* space) {
  __u64 reading[3];  // a struct bpf_perf_event_value, which begins with the count
  if (bpf_perf_prog_read_value(event, (void*)reading, sizeof reading)) return;
  if (reading[0] > space->events + 1)
    __sync_fetch_and_add(&status.skipped_faults, reading[0] - space->events - 1);
  space->events = reading[0];
}

static __always_inline bool is_in_exec(const struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD(task, in_execve);
}

// Returns whether the thread can be named. User space must hear of a new program from the exec
// hook first, so until then a fault belongs to the old one.
__noinline int identify_fault(struct thread_state* state, struct thread_state* thread) {
  if (!state || !thread) return false;
  struct task_struct* task = bpf_get_current_task_btf();
  state->task_address = (__u64)task;
  if (!is_in_exec(task) && !thread->in_call) keep_described(thread, task);
  state->call.header = thread->call.header;
  if (!thread->described) {
    identify(&state->call.header, READ_ONCE(state->task_address));
    state->call.header.generation--;
  }
  return state->call.header.tid != 0;
}

// Returns whether the fault passes the kernel's filters.
__noinline int begin_fault(struct thread_state* state, __u64 address, __u32 gate) {
  if (!state) return false;
  struct pfx_call* call = &state->call;
  struct fault_start* start = bpf_task_storage_get(&fault_starts, bpf_get_current_task_btf(), 0, 0);
  call->header.gate = gate;
  call->header.flags = PFX_CALL_OF_FAULT | PFX_CALL_INTERRUPTED;
  call->header.sequence = call->entry_ns = call->header.time_ns = bpf_ktime_get_ns();
  if (start && start->time_ns && start->address == address) {
    call->entry_ns = start->time_ns;
  } else {
    call->header.flags |= PFX_CALL_ENTRY_UNSEEN;
  }
  if (start) start->time_ns = 0;
  state->items_used = 0;
  state->dropped = NOT_DROPPED;
  reset_budget(state);
  return passes_filters(call, 0);
}

__noinline int send_fault(struct thread_state* state, struct thread_state* thread) {
  if (!state || !thread) return 0;
  if (state->dropped || thread->unsent || !send_call(state, PFX_RECORD_CALL, ORDINARY))
    lose_call(thread);
  return 0;
}

SEC("event/major-faults")
int on_major_fault(struct bpf_perf_event_data* event) {
  const __u32 first = 0;
  struct fault_workspace* space =
      IS_FULL_OBJECT ? bpf_map_lookup_elem(&fault_workspaces, &first) : 0;
  if (!space || status.has_ended) return 0;
  count_skipped_faults(event, space);
  struct task_struct* task = bpf_get_current_task_btf();
  if (!in_scope(task) || task->flags & PF_EXITING || is_kernel_worker(task)) return 0;
  const __u32 gate = gate_of_code(task);
  const struct pfx_rule* rule = rule_at(gate, PFX_SLOT_FAULT);
  if (!(rule->flags & PFX_RULE_SELECTED) || task->tgid == status.held_pid) return 0;

  struct thread_state *state = &space->state, *thread = state_of(task);
  if (!thread) {
    count(&status.lost_calls);
    return 0;
  }
  if (!identify_fault(state, thread) || !begin_fault(state, event->address, gate)) return 0;
  if (!thread->in_call && !is_in_exec(task)) is_known_to_reader(thread);
  state->call.lost = thread->call.lost;
  // In an exec, the registers are the old program's and the memory is the new one's.
  if (!is_in_exec(task)) run_plan(state, rule->entry_plan, PFX_PHASE_ENTRY, 0);
  capture_fault(state, event->address);
  return send_fault(state, thread);
}
