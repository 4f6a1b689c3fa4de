/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// A process's entry in the table of pfx/records/runtime_table.h.
#pragma once

#include "pfx/records/runtime_table.h"
#include "state.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct pfx_runtime_table);
} runtime_table SEC(".maps");

static __always_inline struct pfx_runtime_table* shared_runtime_table(void) {
  const __u32 only = 0;
  return bpf_map_lookup_elem(&runtime_table, &only);
}

static __always_inline __u64 runtime_key(const struct task_struct* task) {
  const struct mm_struct* memory = task->mm;
  return pfx_runtime_key(memory->start_code, memory->start_stack);
}

static __always_inline __u64 runtime_of(const struct task_struct* task) {
  const struct pfx_runtime_table* table = shared_runtime_table();
  return table ? pfx_find_runtime(table, runtime_key(task)) : PFX_RUNTIME_NONE;
}

static __always_inline __u64 own_runtime(void) { return runtime_of(bpf_get_current_task_btf()); }

static __always_inline void note_own_runtime(__u64 value) {
  struct pfx_runtime_table* table = shared_runtime_table();
  if (table) pfx_note_runtime(table, runtime_key(bpf_get_current_task_btf()), value);
}
