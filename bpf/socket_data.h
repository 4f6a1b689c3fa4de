/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// How much of a socket's data is copied for those who parse it. A message can begin anywhere in a
// buffer, so they want all of it; but to copy a bulk transfer would slow it and flood the trace.
// So past their first bytes, buffers draw on an allowance that refills with time.
#pragma once

#include "descriptor.h"

enum { ALWAYS_COPIED_BYTES = 2048, ALLOWANCE_SLOTS = 256, ALLOWANCE_SAVED_NS = 1 << 28 };
// 8 MiB at once and 31 MB a second for a socket; four times that for all together.
enum { SOCKET_NS_PER_BYTE = 32, ALL_SOCKETS_NS_PER_BYTE = 8 };

// When each allowance will be whole again. Of two CPUs that race, one copies for free.
static __u64 socket_refilled_ns[ALLOWANCE_SLOTS], all_sockets_refilled_ns;

static __always_inline void draw(__u64* refilled_ns, __u64 now_ns, __u64 cost_ns) {
  const __u64 before_ns = READ_ONCE(*refilled_ns);
  *refilled_ns = (before_ns > now_ns ? before_ns : now_ns) + cost_ns;
}

// A number for the socket that is the call's first argument; 0 if that is no socket.
static __always_inline __u64 socket_of_call(const struct thread_state* state) {
  const int fd = (int)state->call.args[0];
  // The file in a ring's slot is known only as an operation is submitted, so it may be a socket.
  if (is_fixed_file(state, fd)) return 1 + (__u64)(__u32)fd;
  const struct file* file = file_of((const struct task_struct*)state->task_address, fd);
  const struct inode* inode = FIELD(file, file, f_inode);
  return (FIELD(inode, inode, i_mode) & S_IFMT) == S_IFSOCK ? FIELD(inode, inode, i_ino) : 0;
}

// How many of `wanted` bytes may be copied of a buffer that moves through that socket.
__noinline __u32 socket_allowance(struct thread_state* state, __u32 wanted) {
  if (!state || !copies_socket_data()) return 0;
  const __u64 slot = socket_of_call(state);
  if (!slot) return 0;
  if (wanted <= ALWAYS_COPIED_BYTES) return wanted;

  const __u64 now_ns = bpf_ktime_get_ns();
  __u64* const own_ns = &socket_refilled_ns[slot % ALLOWANCE_SLOTS];
  if (*own_ns > now_ns + ALLOWANCE_SAVED_NS ||
      all_sockets_refilled_ns > now_ns + ALLOWANCE_SAVED_NS) {
    return ALWAYS_COPIED_BYTES;
  }
  draw(own_ns, now_ns, (__u64)wanted * SOCKET_NS_PER_BYTE);
  draw(&all_sockets_refilled_ns, now_ns, (__u64)wanted * ALL_SOCKETS_NS_PER_BYTE);
  return wanted;
}

// A call with such a rule has been dropped if it is not.
static __always_inline bool is_known_socket(const struct thread_state* state) {
  return state->rule.flags & PFX_RULE_ONLY_SOCKETS;
}

// Shortens the copy that is about to begin, but not below the bytes that any file's would get.
static __always_inline void limit_to_allowance(struct thread_state* state, __u32 of_any_file) {
  const __u32 wanted = state->copy_left;
  if (wanted <= of_any_file || (wanted <= ALWAYS_COPIED_BYTES && is_known_socket(state))) return;
  const __u32 allowed = socket_allowance(state, wanted);
  state->copy_left = allowed > of_any_file ? allowed : of_any_file;
}

// At a call's entry, since a close leaves nothing to look at.
static __always_inline void drop_unless_socket(struct thread_state* state) {
  if (!copies_socket_data() || !(state->rule.flags & PFX_RULE_ONLY_SOCKETS)) return;
  if (socket_allowance(state, 1)) return;
  state->dropped = DROPPED_BY_FILTER;
  state->rule.entry_plan = 0;
}

static __always_inline bool was_of_no_socket(const struct thread_state* state) {
  return copies_socket_data() && state->dropped == DROPPED_BY_FILTER;
}
