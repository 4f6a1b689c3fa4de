/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which blocks of its stack a thread has sent already (pfx/records/stack_blocks.h).
#pragma once

#include "items.h"
#include "pfx/records/faults.h"
#include "pfx/records/stack_blocks.h"
#include "pfx/records/uring.h"

_Static_assert((int)PFX_STACK_BLOCK == (int)CHUNK_BYTES, "a block is copied in one step");

// All blocks are sent afresh this often, in case the reader has forgotten the thread.
enum { CALLS_TO_A_REFRESH = 1024 };

struct sent_blocks {
  __u64 marks[PFX_BLOCK_SLOTS];
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct sent_blocks);
} sent_blocks SEC(".maps");

// Changes whenever a block that was noted as sent may not have reached the reader.
static __always_inline __u64 epoch_of(const struct thread_state* state) {
  const struct pfx_call* call = &state->call;
  const __u64 refreshes = call->header.sequence / CALLS_TO_A_REFRESH;
  return pfx_hash_step(
      0, (__u64)call->header.generation << 32 | (__u32)(call->lost + state->discards + refreshes));
}

// For the open item, which holds a whole block. Returns how many bytes it holds afterwards.
__noinline __u32 abridge_block(struct thread_state* state) {
  if (!state || !copies_stacks() ||
      state->call.header.flags & (PFX_CALL_OF_SIGNAL | PFX_CALL_URING | PFX_CALL_OF_FAULT)) {
    return PFX_STACK_BLOCK;
  }
  struct sent_blocks* sent = bpf_task_storage_get(&sent_blocks, bpf_get_current_task_btf(), 0,
                                                  BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!sent) return PFX_STACK_BLOCK;
  struct pfx_item* item = current_item(state);
  __u64* words = (__u64*)(item + 1);
  const __u64 hash = pfx_block_hash(item->address, words);
  const __u64 mark = hash ^ epoch_of(state);
  __u64* known = &sent->marks[pfx_block_slot(item->address)];
  item->continues = false;
  if (*known != mark) {
    *known = mark;
    item->kind = PFX_ITEM_NEW_BLOCK;
    return PFX_STACK_BLOCK;
  }
  item->kind = PFX_ITEM_SAME_BLOCK;
  *words = hash;
  return sizeof hash;
}
