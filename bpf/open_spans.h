/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The sweep's part in the accounts of time: it opens them at the attach, and shows the time that no
// span has covered yet, of a call that lasts and of every thread as the trace ends.
#pragma once

#include "faulted_file.h"
#include "sleeper.h"
#include "spans.h"
#include "swept.h"

#define SHOWN_AT_THE_END (~0ULL)

// The sweep works on a copy, because the thread may wake at any moment.
static struct time_account swept_account;

// An idle CPU's clock stands still, so the sweep goes by that of its own.
static __always_inline __u64 queue_clock_ns(void) {
  return queue_account_of(bpf_get_current_task_btf()).now_ns;
}

static __always_inline void open_account_of_other(struct task_struct* task) {
  struct time_account* account = open_account(task);
  const enum departure departure = departure_by_state(task);
  if (account && departure != LEFT_RUNNABLE)
    note_departure(account, task, departure, queue_clock_ns());
}

// The scheduler adds a wait for a CPU to its total only when that is over.
static __always_inline void count_for_other(const struct task_struct* task, __u64 now_ns) {
  const struct task_struct___scheduled* scheduled = (const void*)task;
  const bool is_runnable = !READ_ONCE(task->__state);
  const __u64 clock_ns = queue_clock_ns(), since_ns = scheduled->sched_info.last_queued;
  const __u64 waiting_ns = is_runnable && since_ns && since_ns < clock_ns ? clock_ns - since_ns : 0;
  const __u64 arrived_ns = is_runnable && !since_ns ? scheduled->sched_info.last_arrival : clock_ns;
  count_until(&swept_account, now_ns, scheduled->sched_info.run_delay + waiting_ns, arrived_ns);
  struct pfx_share* current = &swept_account.current;
  if (waiting_ns && is_throttled(task))
    current->limited_ns = at_most(current->limited_ns + waiting_ns, current->runq_ns);
}

static __always_inline bool sleeps_in_a_fault(struct task_struct* task) {
  return swept_account.activity == PFX_IN_CODE && departure_by_state(task) == LEFT_ASLEEP &&
         instruction_pointer(user_registers(task)) == swept_account.fault_instruction;
}

static __always_inline void report_open_span(struct task_struct* task) {
  struct time_account* account = existing_account(task);
  if (!account) return;
  const bool is_last = status.has_ended;
  const __u64 shown_ns = is_last ? SHOWN_AT_THE_END : account->began_ns;
  // Only a call that will get a span of its own, so that these keep the same pace.
  const bool lasts = account->activity == PFX_IN_CALL &&
                     account->began_ns + shortest_step_ns() < status.sweep_before_ns;
  if (account->shown_open_ns == shown_ns || !(is_last || (lasts && sleeps_in_a_call(task)))) return;

  const __u64 switches = READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
  bpf_probe_read_kernel(&swept_account, sizeof swept_account, account);
  const __u64 counted_ns = swept_account.counted_ns;
  count_for_other(task, is_last ? status.ended_ns : bpf_ktime_get_ns());
  if (sleeps_in_a_fault(task)) swept_account.activity = PFX_IN_FAULT;
  cut_activity(&swept_account, PFX_SPAN_OPEN | (is_last ? PFX_SPAN_LAST : 0));

  const bool is_in_call = swept_account.activity == PFX_IN_CALL;
  swept.task_address = (__u64)task;
  identify(&swept.call.header, READ_ONCE(swept.task_address));
  survey.tid = swept.call.header.tid;
  survey.postponed = false;
  if (!survey.tid) return;
  begin_span(&swept, PFX_CALL_SWEPT | (is_in_call ? PFX_CALL_ENTRY_UNSEEN : PFX_CALL_INTERRUPTED),
             swept_account.gate, swept_account.began_ns, swept_account.counted_ns);
  if (is_in_call) describe_counted_call(&swept, &swept_account, task, task);
  if (swept_account.activity == PFX_IN_FAULT) capture_fault(&swept, swept_account.fault_address);
  if (!is_in_call) swept.rule.entry_plan = status.stack_plan;
  if (READ_ONCE(task->__state) && is_in_call == sleeps_in_a_call(task)) {
    note_sleeper(&swept, task);
    run_plan(&swept, READ_ONCE(swept.rule.entry_plan), PFX_PHASE_ENTRY, task);
  }
  if (survey.postponed || READ_ONCE(account->counted_ns) != counted_ns) return;
  if (!READ_ONCE(task->__state) || READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw) != switches) {
    // It has moved on, so what was copied is worthless. Another time leaves the PARTs behind.
    swept.items_used = 0;
    swept.call.header.time_ns++;
  }
  if (send_span(&swept, &swept_account, ORDINARY)) account->shown_open_ns = shown_ns;
}
