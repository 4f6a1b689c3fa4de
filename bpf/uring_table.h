/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The io_uring operations in flight, by the address of the kernel's request.
//
// Most lie in a small array, which takes no helper call to reach. One whose place there is taken
// goes to a hash map, whose memory follows its contents. An operation that ends without a
// completion stays until its request is used again.
#pragma once

#include "io_uring.h"
#include "pfx/capture/uring.h"
#include "state.h"

enum { TEMPORARIES = PFX_REGISTERS - PFX_REG_TEMP0, QUICK_BITS = 9 };
enum { GOLDEN_RATIO = 0x9e3779b1 };

struct operation {
  __u64 request;  // 0 if this place is free
  __u64 ring;
  __u64 user_data;
  __u64 memory;  // the submitter's mm
  __u64 args[6];
  __u64 since_ns;
  // The time of its submission, while it may end without a completion; otherwise 0.
  __u64 awaited_since_ns;
  __u64 ring_mark;  // see uring_silent.h
  struct pfx_header header;
  __u32 tgid;
  __u32 position;  // of its entry in the submission queue
  struct pfx_uring_rule rule;
  bool shown;  // its submission was sent
  bool lost;   // it should have been
  bool multishot;
  bool spilled;
  bool rereads;
  __u64 temporaries[TEMPORARIES];  // of its entry plan, for its exit plan
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1 << QUICK_BITS);
  __type(key, __u32);
  __type(value, struct operation);
} uring_quick SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, PFX_MAX_OPERATIONS);
  __type(key, __u64);
  __type(value, struct operation);
} uring_spilled SEC(".maps");

static __u64 spilled_operations;
static struct operation blank_operation;

// All but the last completion of a multishot operation come without its request.
struct multishot_key {
  __u64 ring;
  __u64 user_data;
};

struct multishot {
  __u64 requests;  // the sum of their addresses, which is one address while `sharers` is 1
  __u64 sharers;
};

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, PFX_MAX_OPERATIONS);
  __type(key, struct multishot_key);
  __type(value, struct multishot);
} uring_multishots SEC(".maps");

// Differs for any two objects of 64 bytes or more within 256 GiB.
static __always_inline __u32 scramble(__u64 address, __u32 odd) { return (address >> 6) * odd; }

static __always_inline void copy_words(__u64* to, const __u64* from, int words) {
#pragma unroll
  for (int i = 0; i < words; i++) to[i] = from[i];
}

static __always_inline __u8 opcode_of_arguments(const __u64* args) { return args[0] >> 40; }

static __always_inline __u32 enter_number(__u8 gate) {
  return PFX_URING_ENTER | (gate == PFX_GATE_X32 ? PFX_X32_SYSCALL_BIT : 0);
}

// For a node of one of a ring's lists of requests.
static __always_inline __u64 request_of_node(__u64 node) {
  return node - bpf_core_field_offset(struct io_kiocb, comp_list);
}

static __always_inline struct operation* quick_place(__u64 request) {
  const __u32 index = scramble(request, GOLDEN_RATIO) >> (32 - QUICK_BITS);
  return bpf_map_lookup_elem(&uring_quick, &index);
}

static __always_inline struct operation* find_operation(__u64 request) {
  struct operation* quick = quick_place(request);
  if (quick && READ_ONCE(quick->request) == request) return quick;
  return READ_ONCE(spilled_operations) ? bpf_map_lookup_elem(&uring_spilled, &request) : 0;
}

// The request must have no operation yet. Null if there is no room.
static __always_inline struct operation* add_operation(__u64 request) {
  struct operation* added = quick_place(request);
  if (added && !__sync_val_compare_and_swap(&added->request, 0, request)) return added;
  if (bpf_map_update_elem(&uring_spilled, &request, &blank_operation, BPF_NOEXIST)) return 0;
  count(&spilled_operations);
  added = bpf_map_lookup_elem(&uring_spilled, &request);
  if (!added) return 0;
  added->request = request;
  added->spilled = true;
  return added;
}

__noinline int add_multishot(struct operation* operation) {
  if (!operation) return 0;
  const struct multishot_key key = {operation->ring, operation->user_data};
  const struct multishot none = {};
  bpf_map_update_elem(&uring_multishots, &key, &none, BPF_NOEXIST);
  struct multishot* known = bpf_map_lookup_elem(&uring_multishots, &key);
  if (!known) return 0;
  __sync_fetch_and_add(&known->requests, operation->request);
  count(&known->sharers);
  operation->multishot = true;
  return 0;
}

// 0 if there is none, or several that cannot be told apart.
__noinline __u64 multishot_request(__u64 ring, __u64 user_data) {
  const struct multishot_key key = {ring, user_data};
  const struct multishot* known = bpf_map_lookup_elem(&uring_multishots, &key);
  return known && known->sharers == 1 ? known->requests : 0;
}

__noinline int remove_multishot(struct operation* operation) {
  if (!operation) return 0;
  const struct multishot_key key = {operation->ring, operation->user_data};
  operation->multishot = false;
  struct multishot* known = bpf_map_lookup_elem(&uring_multishots, &key);
  if (!known) return 0;
  __sync_fetch_and_add(&known->requests, -operation->request);
  if (__sync_fetch_and_add(&known->sharers, -1) == 1) bpf_map_delete_elem(&uring_multishots, &key);
  return 0;
}

static __always_inline void start_awaiting(struct operation* operation) {
  count(&status.awaited_operations);
  __sync_lock_test_and_set(&operation->awaited_since_ns, operation->header.time_ns);
}

// Returns whether the caller is the one that stopped it.
static __always_inline bool stop_awaiting(struct operation* operation, __u64 submitted_ns) {
  if (!submitted_ns ||
      __sync_val_compare_and_swap(&operation->awaited_since_ns, submitted_ns, 0) != submitted_ns) {
    return false;
  }
  __sync_fetch_and_add(&status.awaited_operations, -1);
  return true;
}

static __always_inline void remove_operation(struct operation* operation) {
  stop_awaiting(operation, READ_ONCE(operation->awaited_since_ns));
  if (operation->multishot) remove_multishot(operation);
  const __u64 request = operation->request;
  if (!operation->spilled) {
    __sync_lock_test_and_set(&operation->request, 0);
  } else if (!bpf_map_delete_elem(&uring_spilled, &request)) {
    __sync_fetch_and_add(&spilled_operations, -1);
  }
}
