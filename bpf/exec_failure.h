/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// An exec gives ENOENT both for a missing program and for a missing interpreter. Only in the second
// case has the kernel read a file, which shows in the thread's count of reads.
#pragma once

#include "storage.h"

// Returns whether the current thread has read anything since this last ran for it.
__noinline int recount_reads(void) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!labels_descriptors() || !bpf_core_field_exists(task->ioac.syscr)) return false;
  struct thread_state* state = state_of(task);
  if (!state) return false;
  const __u32 before = state->reads;
  state->reads = task->ioac.syscr + 1;
  return before && before != state->reads;
}
