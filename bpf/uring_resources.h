/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What a program has given to a ring: fixed files, and buffers for the kernel to choose from.
#pragma once

#include "direct.h"
#include "io_uring.h"

enum { FILE_FLAG_BITS = 7, XA_CHUNK_SLOTS = 64, XA_NODE_TAG = 2, XA_TAG_BITS = 3, XA_LEVELS = 3 };
enum { LISTED_BUFFER_GROUPS = 64, MAX_BUFFER_GROUPS = 4096, BUFFERS_SEARCHED = 64 };

static __always_inline __u64 element_of(const void* array, __u64 index) {
  return kernel_word(array + index * sizeof(__u64));
}

// The address of the file in this slot of the ring's table; 0 if there is none.
__noinline __u64 fixed_file_of(__u64 ring, __u32 slot) {
  const struct io_ring_ctx___6_1* older = (const void*)ring;
  const struct io_ring_ctx___6_13* newer = (const void*)ring;
  __u64 file = 0;
  if (bpf_core_field_exists(older->nr_user_files)) {
    if (slot >= BPF_CORE_READ(older, nr_user_files)) return 0;
    file = element_of(BPF_CORE_READ(older, file_table.files), slot);
  } else if (bpf_core_field_exists(newer->file_table.data.nr)) {
    if (slot >= BPF_CORE_READ(newer, file_table.data.nr)) return 0;
    const struct io_rsrc_node* node =
        (const void*)element_of(BPF_CORE_READ(newer, file_table.data.nodes), slot);
    file = BPF_CORE_READ(node, file_ptr);
  }
  return file & ~(__u64)FILE_FLAG_BITS;
}

// Buffers that came by IORING_OP_PROVIDE_BUFFERS. The kernel has forgotten such a buffer by the
// time of the completion, so each group's latest run of them is kept here.
struct buffer_group_key {
  __u64 ring;
  __u64 group;
};

struct buffer_run {
  __u64 origin;  // where buffer 0 would lie
  __u32 length;  // of each
  __u32 first_id;
  __u32 end_id;
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, MAX_BUFFER_GROUPS);
  __type(key, struct buffer_group_key);
  __type(value, struct buffer_run);
} uring_buffer_runs SEC(".maps");

__noinline int note_provided_buffers(__u64 ring, const struct submission_entry* entry) {
  if (!entry) return 0;
  const struct buffer_group_key key = {ring, entry->buf_index};
  struct buffer_run run;
  __builtin_memset(&run, 0, sizeof run);
  run.origin = entry->addr - entry->off * entry->len;
  run.length = entry->len;
  run.first_id = entry->off;
  run.end_id = entry->off + entry->fd;
  const struct buffer_run* known = bpf_map_lookup_elem(&uring_buffer_runs, &key);
  if (known && known->origin == run.origin && known->length == run.length &&
      run.first_id <= known->end_id && run.end_id >= known->first_id) {
    if (known->first_id < run.first_id) run.first_id = known->first_id;
    if (known->end_id > run.end_id) run.end_id = known->end_id;
  }
  bpf_map_update_elem(&uring_buffer_runs, &key, &run, BPF_ANY);
  return 0;
}

static __always_inline const struct io_buffer_list* buffer_group(const struct io_ring_ctx* ring,
                                                                 __u64 group) {
  if (bpf_core_field_exists(ring->io_bl) && group < LISTED_BUFFER_GROUPS) {
    return BPF_CORE_READ(ring, io_bl) + group * bpf_core_type_size(struct io_buffer_list);
  }
  __u64 entry = (__u64)BPF_CORE_READ(ring, io_bl_xa.xa_head);
  __u64 rest = group;
  for (int level = 0; level < XA_LEVELS && (entry & XA_TAG_BITS) == XA_NODE_TAG; level++) {
    const struct xa_node* node = (const void*)(entry - XA_NODE_TAG);
    const __u64 shift = BPF_CORE_READ(node, shift) & 63;
    if (rest >> shift >= XA_CHUNK_SLOTS) return 0;
    entry = element_of((const void*)node + bpf_core_field_offset(node->slots), rest >> shift);
    rest &= (1ULL << shift) - 1;
  }
  return rest || entry & XA_TAG_BITS ? 0 : (const void*)entry;
}

enum group_kind { LISTED_BUFFERS, BUFFER_RING, UNREADABLE_RING };

// In a ring whose buffers are used up bit by bit, the kernel has moved the address on already.
static __always_inline enum group_kind kind_of_group(const struct io_buffer_list* group) {
  if (!bpf_core_field_exists(group->flags)) {
    if (!BPF_CORE_READ(group, mask) && !BPF_CORE_READ(group, head)) return LISTED_BUFFERS;
    return BUFFER_RING;
  }
  const __u16 flags = BPF_CORE_READ(group, flags);
  const __u16 is_ring = 1, is_incremental = bpf_core_field_exists(group->region) ? 2 : 4;
  if (!(flags & is_ring)) return LISTED_BUFFERS;
  return flags & is_incremental ? UNREADABLE_RING : BUFFER_RING;
}

// Fills in the buffer whose id is `buffer->bid`, and returns whether it was found.
__noinline int find_chosen_buffer(__u64 ring, __u32 group_id, struct provided_buffer* buffer) {
  if (!buffer) return false;
  const __u16 id = buffer->bid;
  const struct io_buffer_list* group = buffer_group((const void*)ring, group_id);
  if (!group) return false;
  const enum group_kind kind = kind_of_group(group);
  if (kind == LISTED_BUFFERS) {
    const struct buffer_group_key key = {ring, group_id};
    const struct buffer_run* run = bpf_map_lookup_elem(&uring_buffer_runs, &key);
    if (!run || id < run->first_id || id >= run->end_id) return false;
    buffer->addr = run->origin + (__u64)id * run->length;
    buffer->len = run->length;
    return true;
  }
  if (kind == UNREADABLE_RING || !bpf_core_field_exists(group->buf_ring)) return false;
  // It has been taken from the ring, so it lies a little before the head.
  const struct provided_buffer* buffers = BPF_CORE_READ(group, buf_ring);
  const __u32 head = BPF_CORE_READ(group, head), mask = BPF_CORE_READ(group, mask);
  for (__u32 back = 1; back <= BUFFERS_SEARCHED; back++) {
    if (bpf_probe_read_kernel(buffer, sizeof *buffer, buffers + ((head - back) & mask))) break;
    if (buffer->bid == id) return true;
  }
  return false;
}
