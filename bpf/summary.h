/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The in-kernel summary. A row has one writer, its thread, so it needs no atomic operations.
#pragma once

#include "send.h"

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, struct pfx_summary_key);
  __type(value, struct pfx_summary_row);
} summary_rows SEC(".maps");

static struct pfx_summary_row blank_row;

enum { MAX_ROWS_OF_A_THREAD = 1 << 16, CALLS_TO_A_BUSY_ROW = 256 };

static __always_inline struct pfx_busy_row* busy_place(const struct pfx_summary_key* key) {
  return &busy_rows[(key->serial * 67 + key->number + key->error * 29) % PFX_BUSY_ROWS];
}

static __always_inline bool holds_row(const struct pfx_busy_row* place,
                                      const struct pfx_summary_key* key) {
  const struct pfx_summary_key* held = &place->row.key;
  return READ_ONCE(place->owner) == (__u64)key->serial + PFX_ROW_FIRST_OWNER &&
         held->number == key->number && held->error == key->error &&
         held->subcall == key->subcall && held->gate == key->gate;
}

static __always_inline void move_row(struct pfx_busy_row* place,
                                     const struct pfx_summary_row* row) {
  if (__sync_val_compare_and_swap(&place->owner, PFX_ROW_FREE, PFX_ROW_FILLING)) return;
  bpf_probe_read_kernel(&place->row, sizeof place->row, row);
  __sync_lock_test_and_set(&place->owner, (__u64)row->key.serial + PFX_ROW_FIRST_OWNER);
}

static __always_inline struct pfx_summary_row* add_row(struct thread_state* state,
                                                       const struct pfx_summary_key* key) {
  if (state->summary_rows == MAX_ROWS_OF_A_THREAD) return 0;
  bpf_map_update_elem(&summary_rows, key, &blank_row, BPF_NOEXIST);
  struct pfx_summary_row* row = bpf_map_lookup_elem(&summary_rows, key);
  if (!row) return 0;
  row->header = state->call.header;
  row->header.type = PFX_RECORD_SUMMARY_ROW;
  row->header.length = sizeof *row;
  row->header.flags = 0;
  row->header.sequence = 0;
  row->key = *key;
  row->next = state->newest_row;
  state->newest_row = *key;
  state->summary_rows++;
  row->thread_start_ns = state->start_ns;
  row->cgroup_id = state->cgroup_id;
  __builtin_memcpy(row->comm, state->comm, sizeof row->comm);
  return row;
}

static __always_inline void add_square(struct pfx_summary_row* row, __u64 ns) {
  const __u64 low = ns * ns;
  row->squares_low += low;
  if (row->squares_low < low) row->squares_high++;
  const __u64 top = ns >> 32, bottom = (__u32)ns;
  if (top) row->squares_high += top * top + ((top * bottom + (bottom * bottom >> 33)) >> 31);
}

static __always_inline void add_call(struct thread_state* state, struct pfx_summary_row* row) {
  const struct pfx_call* call = &state->call;
  if (call->header.flags & PFX_CALL_ENTRY_UNSEEN) {
    row->untimed_calls++;
  } else {
    const __u64 ns = call->header.time_ns - call->entry_ns;
    if (row->calls == row->untimed_calls || ns < row->min_ns) row->min_ns = ns;
    if (ns > row->max_ns) row->max_ns = ns;
    row->total_ns += ns;
    add_square(row, ns);
    // The same bucket either way, but the compiler can drop half of the search for a short call.
    __u64 bucket = ns >> 16 ? pfx_latency_bucket(ns) : pfx_latency_bucket((__u16)ns);
    KEEP(bucket);
    row->latency[bucket % PFX_LATENCY_BUCKETS]++;
  }
  // A new serial starts new rows before a 32-bit bucket can overflow.
  if (++row->calls == 0xffffffff) state->described = false;
}

__noinline int summarise_in_map(struct thread_state* state, const struct pfx_summary_key* wanted) {
  if (!state || !wanted || !settings.summarise) return 0;
  // Linux 6.1 takes no map key from a global function's argument.
  const struct pfx_summary_key copy = *wanted, *key = &copy;
  struct pfx_summary_row* row = bpf_map_lookup_elem(&summary_rows, key);
  if (!row) row = add_row(state, key);
  if (!row) {
    count(&status.unsummarised_calls);
    return 0;
  }
  add_call(state, row);
  if (row->calls % CALLS_TO_A_BUSY_ROW == 0) move_row(busy_place(key), row);
  return 0;
}

static __always_inline void summarise(struct thread_state* state, __u32 error) {
  const struct pfx_call* call = &state->call;
  const struct pfx_summary_key key = {state->serial, call->number, error, call->subcall,
                                      call->header.gate};
  struct pfx_busy_row* place = busy_place(&key);
  if (holds_row(place, &key)) {
    add_call(state, &place->row);
  } else {
    summarise_in_map(state, &key);
  }
}

struct row_walk {
  struct pfx_summary_key key;
  bool all_sent;
};

static long send_row(__u32 index, struct row_walk* walk) {
  struct pfx_summary_row* row = bpf_map_lookup_elem(&summary_rows, &walk->key);
  if (!row) return true;
  struct pfx_busy_row* place = busy_place(&row->key);
  if (holds_row(place, &row->key)) {
    bpf_probe_read_kernel(row, sizeof *row, &place->row);
    __sync_lock_test_and_set(&place->owner, PFX_ROW_FREE);
  }
  const struct pfx_summary_key next = row->next;
  // Without room in the buffer, the row waits in the map for user space to collect it.
  if (send(row, sizeof *row, ORDINARY)) {
    bpf_map_delete_elem(&summary_rows, &walk->key);
  } else {
    row->header.flags = PFX_ROW_ORPHANED;
    count(&status.orphaned_rows);
    walk->all_sent = false;
  }
  walk->key = next;
  return false;
}

// Returns whether every row was sent.
static __always_inline bool hand_over_rows(struct thread_state* state) {
  struct row_walk walk = {state->newest_row, true};
  if (settings.summarise) bpf_loop(MAX_ROWS_OF_A_THREAD, send_row, &walk, 0);
  state->newest_row.serial = 0;
  state->summary_rows = 0;
  return walk.all_sent;
}

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, PFX_LISTED_ROWS);
  __type(key, __u32);
  __type(value, struct pfx_summary_row);
} listed_rows SEC(".maps");

// A row's `header.sequence` holds the number of the last listing that took it.
static long list_row(void* map, const struct pfx_summary_key* visited, struct pfx_summary_row* row,
                     void* unused) {
  const struct pfx_summary_key key = *visited;
  const bool is_orphaned = READ_ONCE(row->header.flags) & PFX_ROW_ORPHANED;
  if (row->header.sequence == row_listing.number || (row_listing.only_orphaned && !is_orphaned))
    return false;
  const __u32 place = row_listing.count;
  struct pfx_summary_row* copy = bpf_map_lookup_elem(&listed_rows, &place);
  if (!copy) return true;
  row->header.sequence = row_listing.number;
  bpf_probe_read_kernel(copy, sizeof *copy, row);
  // An exiting thread may have freed it meanwhile, and another thread reused its memory.
  if (bpf_map_lookup_elem(&summary_rows, &key) != row) return false;
  // It may have been orphaned since the look above, and then waits for the next listing.
  copy->header.flags = is_orphaned ? PFX_ROW_ORPHANED : 0;
  if (is_orphaned) bpf_map_delete_elem(&summary_rows, &key);
  row_listing.count++;
  return false;
}

// User space runs this until it leaves room in `listed_rows`.
SEC("syscall")
int list_rows(void* context) {
  row_listing.count = 0;
  bpf_for_each_map_elem(&summary_rows, list_row, 0, 0);
  return 0;
}
