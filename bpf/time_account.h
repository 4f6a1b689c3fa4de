/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// A thread's account of its wall time, for pfx/records/spans.h.
//
// It is brought up to date as the thread begins or ends a call, and as it leaves a CPU. When the
// thread was woken and when it ran again are taken from the scheduler's own account, since the
// kernel does not run a hook for every such moment.
#pragma once

#include "arch.h"
#include "cpu_limit.h"
#include "pfx/records/spans.h"
#include "run_queue.h"

static __always_inline bool accounts_time(void) { return IS_FULL_OBJECT && settings.accounts_time; }

enum departure { HAS_NOT_LEFT, LEFT_RUNNABLE, LEFT_ASLEEP, LEFT_STOPPED };
// Looking for a CPU limit is not worth it for a shorter wait.
enum { SHORTEST_LIMITED_NS = 200000 };

struct time_account {
  __u64 counted_ns;       // the time up to which all is in `current` or `span`; 0 until it is open
  __u64 queued_ns;        // the scheduler's total for the thread at that time
  __u64 began_ns;         // of the current activity
  __u64 stretch_from_ns;  // when its last call ended
  __u64 opened_ns;
  __u32 activity;
  __u32 number;  // of the call in progress
  __u32 gate;
  __u32 departure;
  __u64 left_clock_ns;  // by the run queues' clock
  __u64 task_address;
  __u64 fault_address;  // of its latest page fault outside a call
  __u64 fault_instruction;
  __u64 shown_open_ns;  // see open_spans.h
  // How much more must be pooled until the next sample, and how much that then stands for.
  __s64 due_ns[PFX_ACTIVITIES];
  __u64 gap_ns[PFX_ACTIVITIES];
  struct cpu_limit limit;
  struct pfx_share current;
  struct pfx_span span;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct time_account);
} time_accounts SEC(".maps");

static __always_inline struct time_account* existing_account(struct task_struct* task) {
  struct time_account* account = bpf_task_storage_get(&time_accounts, task, 0, 0);
  return account && account->counted_ns ? account : 0;
}

// The sweep may try this while the thread does, and only one of them gets the account.
static __always_inline struct time_account* open_account(struct task_struct* task) {
  struct time_account* account =
      bpf_task_storage_get(&time_accounts, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  const __u64 now_ns = bpf_ktime_get_ns();
  if (!account || __sync_val_compare_and_swap(&account->opened_ns, 0, now_ns)) return 0;
  account->task_address = (__u64)task;
  account->queued_ns = queue_account_of(task).queued_ns;
  account->began_ns = account->stretch_from_ns = now_ns;
  limited_part(&account->limit, READ_ONCE(account->task_address), 0, 0);
  __sync_lock_test_and_set(&account->counted_ns, now_ns);
  return account;
}

static __always_inline struct time_account* account_of(struct task_struct* task) {
  return existing_account(task) ?: open_account(task);
}

static __always_inline __u64 at_most(__u64 value, __u64 most) {
  return value < most ? value : most;
}

// Of the time until `now_ns`, counts what the thread has spent off the CPU.
__noinline int count_absence(struct time_account* account, __u64 now_ns, __u64 queued_ns,
                             __u64 arrived_ns) {
  if (!account || !accounts_time()) return 0;
  const __u64 ns = now_ns - account->counted_ns;
  const __u64 runq_ns = at_most(queued_ns - account->queued_ns, ns);
  const __s64 unqueued_ns = arrived_ns - account->left_clock_ns - runq_ns;
  const bool slept = account->departure > LEFT_RUNNABLE && unqueued_ns > 0;
  const __u64 asleep_ns = slept ? at_most(unqueued_ns, ns - runq_ns) : 0;
  const __u64 resumed_ns = account->departure ? account->counted_ns + asleep_ns + runq_ns : now_ns;
  if (account->departure == LEFT_STOPPED && account->activity != PFX_IN_CALL) {
    account->span.stopped_ns += asleep_ns;
    account->counted_ns += asleep_ns;
    account->stretch_from_ns = account->counted_ns;
  } else {
    account->current.asleep_ns += asleep_ns;
  }
  account->current.runq_ns += runq_ns;
  account->queued_ns = queued_ns;
  account->departure = HAS_NOT_LEFT;
  if (runq_ns < SHORTEST_LIMITED_NS) return 0;
  account->current.limited_ns +=
      limited_part(&account->limit, account->task_address, runq_ns, resumed_ns);
  return 0;
}

static __always_inline void count_until(struct time_account* account, __u64 now_ns, __u64 queued_ns,
                                        __u64 arrived_ns) {
  if (now_ns <= account->counted_ns) return;
  if (account->departure || queued_ns != account->queued_ns)
    count_absence(account, now_ns, queued_ns, arrived_ns);
  account->current.ns += now_ns - account->counted_ns;
  account->counted_ns = now_ns;
}

// For the thread itself.
static __always_inline void count_until_now(struct time_account* account,
                                            const struct task_struct* task) {
  const struct task_struct___scheduled* scheduled = (const void*)task;
  count_until(account, bpf_ktime_get_ns(), scheduled->sched_info.run_delay,
              scheduled->sched_info.last_arrival);
}

static __always_inline void move_share(struct pfx_share* to, struct pfx_share* from) {
  to->ns += from->ns;
  to->asleep_ns += from->asleep_ns;
  to->runq_ns += from->runq_ns;
  to->limited_ns += from->limited_ns;
  to->count += from->count;
  *from = (struct pfx_share){};
}

// What the thread has done until now was its own code.
static __always_inline void begin_activity(struct time_account* account,
                                           enum pfx_activity activity) {
  move_share(&account->span.pooled[PFX_IN_CODE], &account->current);
  account->activity = activity;
  account->began_ns = account->counted_ns;
}

static __always_inline void begin_counted_call(struct time_account* account, __u32 number,
                                               __u32 gate) {
  begin_activity(account, PFX_IN_CALL);
  account->number = number;
  account->gate = gate;
}

static __always_inline enum departure departure_by_state(const struct task_struct* task) {
  const __u32 state = READ_ONCE(task->__state);
  if (!state) return LEFT_RUNNABLE;
  const bool is_stopped =
      state & (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN) || task->jobctl & JOBCTL_TRAP_FREEZE;
  return is_stopped ? LEFT_STOPPED : LEFT_ASLEEP;
}

// The account must be up to date. A thread may fall asleep in a call whose entry no hook saw.
static __always_inline void note_departure(struct time_account* account, struct task_struct* task,
                                           enum departure departure, __u64 clock_ns) {
  if (departure == LEFT_ASLEEP && account->activity != PFX_IN_CALL) {
    const struct pt_regs* regs = user_registers(task);
    const __u32 number = number_in(regs);
    if (number != NO_SYSCALL && awaits_result(regs))
      begin_counted_call(account, number, gate_in(task, regs, number));
  }
  account->left_clock_ns = clock_ns;
  account->departure = departure;
}
