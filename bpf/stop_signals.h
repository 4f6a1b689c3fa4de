/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Notes when the tracer and its command are sent a signal that asks them to stop. Nothing else
// tells the tracer whether a signal went to it alone.
#pragma once

#include "thread.h"

static __always_inline void note_stop_signal(int number, const struct task_struct* task) {
  __u64 index = number;
  KEEP(index);
  if (index >= PFX_STOP_SIGNALS_END || !(PFX_STOP_SIGNALS >> index & 1)) return;
  const __u32 pid = pid_in_namespace(address_of(task), scope.pid_namespace);
  for (__u32 which = 0; pid && which < PFX_SIGNALLED_PROCESSES; which++) {
    struct pfx_signalled* process = &stop_signals[which];
    if (process->pid == pid) process->sent_ns[index % PFX_STOP_SIGNALS_END] = bpf_ktime_get_ns();
  }
}
