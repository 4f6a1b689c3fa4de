/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What the parts of the sweep share.
#pragma once

#include "arch.h"

// Where the sweep builds another thread's records.
static struct thread_state swept;

static __always_inline bool sleeps_in_a_call(struct task_struct* task) {
  const struct pt_regs* regs = user_registers(task);
  return READ_ONCE(task->__state) & (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE) &&
         number_in(regs) != NO_SYSCALL && awaits_result(regs);
}
