/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Where a thread's state is kept: in task storage, or for a busy thread in an array, which takes no
// helper call to reach.
#pragma once

#include "state.h"

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct thread_state);
} thread_states SEC(".maps");

enum { BUSY_THREADS = 4096, CALLS_TO_BE_BUSY = 256 };

struct busy_thread {
  __u64 task_address;  // 0 until the state is in place
  __u64 tid;           // 0 if the slot is free
  struct thread_state state;
  __u8 padding[64];  // so that two threads never share a cache line
};

// The verifier turns a lookup in an array into arithmetic.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, BUSY_THREADS);
  __type(key, __u32);
  __type(value, struct busy_thread);
} busy_threads SEC(".maps");

static __always_inline struct busy_thread* busy_slot(__u32 tid) {
  const __u32 index = tid % BUSY_THREADS;
  return bpf_map_lookup_elem(&busy_threads, &index);
}

static __always_inline bool holds(const struct busy_thread* slot, const struct task_struct* task,
                                  __u32 tid) {
  return slot && READ_ONCE(slot->task_address) == (__u64)task && slot->tid == tid;
}

static __always_inline struct thread_state* stored_state(struct task_struct* task, __u64 flags) {
  return bpf_task_storage_get(&thread_states, task, 0, flags);
}

static __always_inline struct thread_state* existing_state(struct task_struct* task) {
  struct busy_thread* slot = busy_slot(task->pid);
  return holds(slot, task, task->pid) ? &slot->state : stored_state(task, 0);
}

static __always_inline struct thread_state* state_of(struct task_struct* task) {
  struct busy_thread* slot = busy_slot(task->pid);
  if (holds(slot, task, task->pid)) return &slot->state;
  struct thread_state* state = stored_state(task, BPF_LOCAL_STORAGE_GET_F_CREATE);
  // Creation fails for the loser of a race with the sweep.
  return state ? state : stored_state(task, 0);
}

// For the thread itself, between calls. `state` must not be used afterwards.
static __always_inline void move_if_busy(struct task_struct* task,
                                         const struct thread_state* state) {
  if (state->call.header.sequence % CALLS_TO_BE_BUSY) return;
  struct busy_thread* slot = busy_slot(task->pid);
  if (!slot || READ_ONCE(slot->tid) || __sync_val_compare_and_swap(&slot->tid, 0, task->pid))
    return;
  bpf_probe_read_kernel(&slot->state, sizeof slot->state, state);
  __sync_lock_test_and_set(&slot->task_address, address_of(task));
}

// Frees the slot that the thread took as `tid`, if any, and returns its state from task storage.
static __always_inline struct thread_state* move_to_storage(struct task_struct* task, __u32 tid) {
  struct thread_state* state = stored_state(task, BPF_LOCAL_STORAGE_GET_F_CREATE);
  struct busy_thread* slot = busy_slot(tid);
  if (!holds(slot, task, tid)) return state;
  if (state) bpf_probe_read_kernel(state, sizeof *state, &slot->state);
  slot->task_address = 0;
  __sync_lock_test_and_set(&slot->tid, 0);
  return state;
}
