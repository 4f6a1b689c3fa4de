/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The current process's entry in the table of pfx/records/runtime_table.h.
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

static __always_inline __u64 own_runtime_key(void) {
  const struct mm_struct* memory = bpf_get_current_task_btf()->mm;
  return pfx_runtime_key(memory->start_code, memory->start_stack);
}

static __always_inline __u64 own_runtime(void) {
  const struct pfx_runtime_table* table = shared_runtime_table();
  return table ? pfx_find_runtime(table, own_runtime_key()) : PFX_RUNTIME_NONE;
}

static __always_inline void note_own_runtime(__u64 value) {
  struct pfx_runtime_table* table = shared_runtime_table();
  if (table) pfx_note_runtime(table, own_runtime_key(), value);
}
