/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// For --blocked: one stack of each thread that is running as the trace ends.
//
// The sweep for blocked calls marks such threads. One that is on a CPU then takes its own stack, at
// the tick of a quick clock. One that waits for a CPU is read by the sweep, like one that sleeps.
#pragma once

#include "sleeper.h"
#include "spans.h"
#include "swept.h"

// Threads that take turns at a lock, such as Python's GIL, get this long to show where they run.
enum { TURNS_NS = 30000000 };

enum sample_mark { UNMARKED, OWES_SAMPLE, SETTLED };

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, __u32);
} sample_marks SEC(".maps");

static __always_inline bool takes_last_samples(void) {
  return IS_FULL_OBJECT && settings.takes_last_samples;
}

static __always_inline __u32* mark_of(struct task_struct* task, bool creates) {
  return bpf_task_storage_get(&sample_marks, task, 0, creates ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

static __always_inline void mark_if_running(struct task_struct* task) {
  if (!takes_last_samples() || !(settings.is_snapshot || status.has_ended)) return;
  __u32* mark = READ_ONCE(task->__state) || !in_scope(task) ? 0 : mark_of(task, true);
  if (!mark || *mark == SETTLED) return;
  *mark = OWES_SAMPLE;
  status.owed_samples++;
}

static __always_inline bool awaits_turns(void) {
  return !status.sampling_ends && bpf_ktime_get_ns() < status.sampling_began_ns + TURNS_NS;
}

// Only the thread itself can read such frames.
static __always_inline bool has_frames_on_heap(const struct task_struct* task) {
  return runtime_of(task) > PFX_RUNTIME_NEEDS_EXACT_TIMES;
}

// The thread at state->task_address may be in a call, which the record then names.
static __always_inline void begin_last_sample(struct thread_state* state, struct task_struct* task,
                                              __u16 flags) {
  const __u32 number = number_in(user_registers(task));
  identify(&state->call.header, READ_ONCE(state->task_address));
  const __u64 now_ns = state->call.header.time_ns;
  begin_span(state, flags | (number == NO_SYSCALL ? PFX_CALL_INTERRUPTED : 0),
             gate_of(task, number), now_ns, now_ns);
  state->call.number = number;
}

static __always_inline bool send_last_sample(struct thread_state* state) {
  if (!state->dropped && send_call(state, PFX_RECORD_SPAN, ORDINARY)) return true;
  state->discards++;
  return false;
}

// Returns whether the thread is in the tracer's sight.
__noinline int begin_own_last_sample(struct thread_state* state) {
  if (!state || !takes_last_samples()) return false;
  struct task_struct* task = bpf_get_current_task_btf();
  state->task_address = (__u64)task;
  state->in_call = false;  // or a late sweep would take the sample for that call
  begin_last_sample(state, task, 0);
  return state->call.header.tid != 0;
}

// The hooks are silent by now, so the thread's state is free once any that was under way has ended.
SEC("event/quick-clock")
int on_last_sample(struct bpf_perf_event_data* event) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!takes_last_samples() || !in_scope(task) || task->flags & PF_EXITING) return 0;
  const bool is_in_kernel = interrupted_kernel(event);
  if (is_in_kernel && bpf_ktime_get_ns() < status.ended_ns + settings.call_budget_ns) return 0;
  // The thread that was marked may have handed over the GIL before the clock could start.
  const bool has_taken_over = !is_in_kernel && has_frames_on_heap(task) && awaits_turns();
  __u32* mark = mark_of(task, has_taken_over);
  if (!mark || *mark == SETTLED || (*mark == UNMARKED && !has_taken_over)) return 0;
  struct thread_state* state = existing_state(task);
  if (!state || !begin_own_last_sample(state)) return 0;
  run_plan(state, status.stack_plan, PFX_PHASE_ENTRY, 0);
  if (send_last_sample(state)) *mark = SETTLED;
  return 0;
}

static __always_inline __u64 switches_of(const struct task_struct* task) {
  return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

// Whether the sweep had better wait for the clock. A walk that may not postpone is the last of
// several that found the thread's memory locked.
static __always_inline bool is_left_to_clock(const struct task_struct* task) {
  return !status.sampling_ends && (!status.sweep_may_postpone || has_frames_on_heap(task));
}

// Returns whether `swept` now has the thread's stack. `switches` is from before it was begun.
static __always_inline bool read_waiting_thread(struct task_struct* task, __u64 switches) {
  if (status.sampling_error || READ_ONCE(task->on_cpu) || is_left_to_clock(task)) return false;
  note_sleeper(&swept, task);
  run_plan(&swept, READ_ONCE(status.stack_plan), PFX_PHASE_ENTRY, task);
  // A thread that leaves a CPU counts the switch before it clears `on_cpu`.
  return !survey.postponed && !READ_ONCE(task->on_cpu) && switches_of(task) == switches;
}

// Returns whether that settles it.
static __always_inline bool sample_other(struct task_struct* task) {
  const __u64 switches = switches_of(task);
  swept.task_address = (__u64)task;
  begin_last_sample(&swept, task, PFX_CALL_SWEPT);
  survey.tid = swept.call.header.tid;
  survey.postponed = false;
  if (!survey.tid || (read_waiting_thread(task, switches) && send_last_sample(&swept))) return true;
  if (!status.sampling_ends || survey.postponed) return false;
  // It only says that the thread was running. Another time leaves the PARTs behind.
  swept.call.header.time_ns++;
  swept.call.result = -(__s64)status.sampling_error;
  swept.items_used = 0;
  return send_call(&swept, PFX_RECORD_SPAN, VITAL);
}

// Returns whether the thread has gone to sleep instead, so that its call should be reported.
static __always_inline bool collect_last_sample(struct task_struct* task) {
  __u32* mark = takes_last_samples() ? mark_of(task, false) : 0;
  if (!mark || READ_ONCE(*mark) != OWES_SAMPLE) return false;
  const bool is_running = !READ_ONCE(task->__state);
  if (!is_running && !awaits_turns()) return true;
  if (is_running && sample_other(task)) {
    *mark = SETTLED;
  } else {
    status.owed_samples++;
  }
  return false;
}
