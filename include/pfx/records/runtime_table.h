/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The processes whose language runtime needs more of BPF than a copy of the stack.
//
// A process goes by where its exec put things. So a fork inherits the entry, an exec leaves it, and
// no hook has to keep the table up. An entry is in its own slot, or in that slot's odd or even
// neighbour.
#pragma once

#include "pfx/records/stack_blocks.h"

// An entry's value. Any greater one is a Python's (pfx/records/python.h).
enum { PFX_RUNTIME_NONE, PFX_RUNTIME_NEEDS_EXACT_TIMES };

// BPF and user space both write these without a lock, so `check` also tells a torn entry.
struct pfx_runtime_slot {
  __u64 value;
  __u64 check;  // the value XOR the key
};

enum { PFX_RUNTIME_SLOTS = 4096 };

struct pfx_runtime_table {
  struct pfx_runtime_slot slots[PFX_RUNTIME_SLOTS];
};

static inline __u64 pfx_runtime_key(__u64 start_code, __u64 start_stack) {
  return pfx_hash_step(pfx_hash_step(1, start_code), start_stack);
}

static inline __u64 pfx_find_runtime(const volatile struct pfx_runtime_table* table, __u64 key) {
  for (__u64 choice = 0; choice < 2; choice++) {
    const volatile struct pfx_runtime_slot* slot =
        &table->slots[(key ^ choice) % PFX_RUNTIME_SLOTS];
    const __u64 value = slot->value;
    if ((slot->check ^ value) == key) return value;
  }
  return PFX_RUNTIME_NONE;
}

// The slot's last entry moves to the neighbour, unless it is the same process's.
static inline void pfx_note_runtime(volatile struct pfx_runtime_table* table, __u64 key,
                                    __u64 value) {
  volatile struct pfx_runtime_slot* slot = &table->slots[key % PFX_RUNTIME_SLOTS];
  volatile struct pfx_runtime_slot* other = &table->slots[(key ^ 1) % PFX_RUNTIME_SLOTS];
  if (slot->value && (slot->check ^ slot->value) != key) {
    other->value = slot->value;
    other->check = slot->check;
  }
  slot->value = value;
  slot->check = value ^ key;
}
