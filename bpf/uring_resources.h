/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What a program has given to a ring: fixed files, and buffers for the kernel to choose from.
#pragma once

#include "direct.h"
#include "io_uring.h"

enum { FILE_FLAG_BITS = 7, XA_CHUNK_SLOTS = 64, XA_NODE_TAG = 2, XA_TAG_BITS = 3, XA_LEVELS = 3 };
enum { LISTED_BUFFER_GROUPS = 64, MAX_BUFFER_RUNS = 8192, LONGEST_BUNDLE = 256 };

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
// time of the completion, so each group's latest run of them is kept here, and so is each buffer
// that was provided alone.
struct buffer_run_key {
  __u64 ring;
  __u32 group;
  __u32 lone_id;  // or WHOLE_GROUP
};
enum { WHOLE_GROUP = 1 << 16 };

struct buffer_run {
  __u64 provided_ns;
  __u64 origin;  // where buffer 0 would lie
  __u32 length;  // of each
  __u32 first_id;
  __u32 end_id;
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, MAX_BUFFER_RUNS);
  __type(key, struct buffer_run_key);
  __type(value, struct buffer_run);
} uring_buffer_runs SEC(".maps");

__noinline int note_provided_buffers(__u64 ring, const struct submission_entry* entry) {
  if (!entry) return 0;
  struct buffer_run_key key = {ring, entry->buf_index, entry->fd == 1 ? entry->off : WHOLE_GROUP};
  struct buffer_run run;
  __builtin_memset(&run, 0, sizeof run);
  run.provided_ns = bpf_ktime_get_ns();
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

enum group_kind { LISTED_BUFFERS, BUFFER_RING, INCREMENTAL_RING };

static __always_inline enum group_kind kind_of_group(const struct io_buffer_list* group) {
  if (!bpf_core_field_exists(group->flags)) {
    if (!BPF_CORE_READ(group, mask) && !BPF_CORE_READ(group, head)) return LISTED_BUFFERS;
    return BUFFER_RING;
  }
  const __u16 flags = BPF_CORE_READ(group, flags);
  const __u16 is_ring = 1, is_incremental = bpf_core_field_exists(group->region) ? 2 : 4;
  if (!(flags & is_ring)) return LISTED_BUFFERS;
  return flags & is_incremental ? INCREMENTAL_RING : BUFFER_RING;
}

// The search for the buffer that the kernel chose for a completion.
struct buffer_search {
  // From the caller.
  __u64 ring;
  __u32 group_id;
  __u32 result;
  __u16 id;
  bool is_bundle;
  bool is_latest_use;  // no other operation has used the group since, and `result` is all it took
  bool has_room_left;  // IORING_CQE_F_BUF_MORE

  struct provided_buffer found;
  __u32 adjoining_bytes;  // from `found.addr` on, as far as a bundle's buffers follow each other

  // These last from one search to the next.
  __u64 entries;
  __u32 mask;
  __u16 head;
  __u16 position;  // of `found` in the ring
};

static __always_inline const struct buffer_run* run_with(const struct buffer_search* search,
                                                         __u32 lone_id) {
  const struct buffer_run_key key = {search->ring, search->group_id, lone_id};
  const struct buffer_run* run = bpf_map_lookup_elem(&uring_buffer_runs, &key);
  return run && search->id >= run->first_id && search->id < run->end_id ? run : 0;
}

static __always_inline bool find_listed_buffer(struct buffer_search* search) {
  const struct buffer_run* run = run_with(search, WHOLE_GROUP);
  const struct buffer_run* lone = run_with(search, search->id);
  if (lone && (!run || lone->provided_ns > run->provided_ns)) run = lone;
  if (!run) return false;
  search->found.addr = run->origin + (__u64)search->id * run->length;
  search->found.len = search->adjoining_bytes = run->length;
  return true;
}

static __always_inline const void* ring_entry(const struct buffer_search* search, __u32 position) {
  return (const struct provided_buffer*)search->entries + (position & search->mask);
}

static __always_inline bool lies_at(struct buffer_search* search, __u16 position) {
  search->position = position;
  return !bpf_probe_read_kernel(&search->found, sizeof search->found,
                                ring_entry(search, position)) &&
         search->found.bid == search->id;
}

static long look_behind_head(__u32 index, struct buffer_search** search) {
  return is_zero(!lies_at(*search, (*search)->head - 1 - index));
}

static long add_adjoining_buffer(__u32 index, struct buffer_search** held) {
  struct buffer_search* search = *held;
  const void* next = ring_entry(search, search->position + 1);
  if (search->adjoining_bytes >= search->result ||
      kernel_word(next) != search->found.addr + search->adjoining_bytes) {
    return true;
  }
  search->adjoining_bytes += (__u32)kernel_word(next + sizeof(__u64));
  search->position++;
  return false;
}

// The kernel moves an entry's address on as it fills the buffer, so only its latest use is known.
static __always_inline bool find_part_of_buffer(struct buffer_search* search) {
  if (!search->is_latest_use || (search->is_bundle && !search->has_room_left)) return false;
  if (!lies_at(search, search->head - !search->has_room_left)) return false;
  if (search->has_room_left) search->found.addr -= search->result;
  search->found.len += search->result;
  search->adjoining_bytes = search->result;
  return true;
}

// Returns whether it was found.
__noinline int find_chosen_buffer(struct buffer_search* search) {
  if (!search) return false;
  const struct io_buffer_list* group = buffer_group((const void*)search->ring, search->group_id);
  if (!group) return false;
  const enum group_kind kind = kind_of_group(group);
  if (kind == LISTED_BUFFERS) return find_listed_buffer(search);
  if (!bpf_core_field_exists(group->buf_ring)) return false;
  const __u64 entries = (__u64)BPF_CORE_READ(group, buf_ring);
  const __u16 head = BPF_CORE_READ(group, head), next = search->position + 1;
  const bool is_same_batch = entries == search->entries && head == search->head &&
                             (__u16)(head - 1 - next) <= search->mask;
  search->entries = entries;
  search->head = head;
  search->mask = BPF_CORE_READ(group, mask);
  if (kind == INCREMENTAL_RING) return find_part_of_buffer(search);

  // A batch of operations takes all its buffers before the first of them completes. So this one
  // lies somewhere behind the head, and most likely just after the one that was found last.
  if (!is_same_batch || !lies_at(search, next)) {
    bpf_loop(search->mask + 1, look_behind_head, &search, 0);
    if (search->found.bid != search->id) return false;
  }
  search->adjoining_bytes = search->found.len;
  if (search->is_bundle) bpf_loop(LONGEST_BUNDLE, add_adjoining_buffer, &search, 0);
  return true;
}
