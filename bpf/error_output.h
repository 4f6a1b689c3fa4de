/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Sends the end of each write to stderr, where a program that gives up says why.
#pragma once

#include "arch.h"
#include "failure_rule.h"
#include "pfx/records/failures.h"
#include "thread.h"

enum { STDOUT = 1, STDERR = 2, MOST_OUTPUT_PIECES = 32 };

// `follows_gap` says that the bytes before these were not sent.
__noinline int send_error_output(struct thread_state* state, __u64 address, __u64 length,
                                 __u32 follows_gap) {
  if (!state || !explains_failures()) return 0;
  const struct pfx_failure_rules* all = all_failure_rules();
  if (!all || !all->most_output_bytes || (!length && !follows_gap)) return 0;
  __u64 copied = length < all->most_output_bytes ? length : all->most_output_bytes;
  KEEP(copied);
  if (copied > PFX_ERROR_OUTPUT_BYTES) return 0;
  const __u64 now_ns = bpf_ktime_get_ns();
  const __u32 record_bytes = sizeof(struct pfx_error_output) + ((copied + 7) & ~7ULL);
  struct pfx_error_output* output =
      reserve(record_bytes, sizeof *output + PFX_ERROR_OUTPUT_BYTES, ORDINARY);
  if (!output) {
    count(&status.lost_calls);
    return 0;
  }
  const void* end = (const void*)untagged(address + length);
  const bool is_unreadable = bpf_probe_read_user(output + 1, copied, end - copied);
  output->header = state->call.header;
  output->header.length = record_bytes;
  output->header.type = PFX_RECORD_ERROR_OUTPUT;
  output->header.flags = 0;
  output->header.time_ns = now_ns;
  output->copied = is_unreadable ? 0 : copied;
  output->is_cut = follows_gap || is_unreadable || copied < length;
  publish(output, now_ns);
  return 0;
}

// Sends the piece that an iovec describes, or `most` bytes of it. Returns how many are left.
__noinline __u64 send_output_piece(struct thread_state* state, __u64 vector, __u32 index,
                                   __u64 most) {
  if (!state || !explains_failures()) return 0;
  __u64 wide[2] = {};
  __u32 narrow[2] = {};
  if (gate_of_current(bpf_get_current_task_btf()) == PFX_GATE_NATIVE) {
    bpf_probe_read_user(wide, sizeof wide, (const void*)untagged(vector) + index * sizeof wide);
  } else {
    bpf_probe_read_user(narrow, sizeof narrow, (const void*)vector + index * sizeof narrow);
  }
  const __u64 length = wide[1] | narrow[1], written = length < most ? length : most;
  send_error_output(state, wide[0] | narrow[0], written, false);
  return most - written;
}

// For each call of a traced thread that returns a positive result.
__noinline int watch_error_output(__u64 result) {
  if (!explains_failures()) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  const struct pt_regs* regs = user_registers(task);
  const __u32 gate = gate_in(task, regs, number_in(regs));
  const __u8 flags = failure_rule_of(gate, number_in(regs)).flags;
  if (!(flags & (PFX_WRITES_BUFFER | PFX_WRITES_VECTOR | PFX_REPLACES_DESCRIPTOR))) return 0;
  __u64 args[6];
  read_arguments(args, regs, gate);
  const __u32 descriptor = flags & PFX_REPLACES_DESCRIPTOR ? result : args[0];
  struct thread_state* state = descriptor == STDOUT || descriptor == STDERR ? state_of(task) : 0;
  if (!state || !in_scope(task)) return 0;
  // This is how a shell does `echo message >&2`.
  if (flags & PFX_REPLACES_DESCRIPTOR) {
    if (descriptor == STDOUT) state->stdout_is_stderr = (__u32)args[0] == STDERR;
    return 0;
  }
  if (descriptor == STDOUT && !state->stdout_is_stderr) return 0;
  keep_described(state, task);
  if (state->hidden) return 0;
  if (flags & PFX_WRITES_BUFFER) return send_error_output(state, args[1], result, false);
  for (__u64 piece = 0; piece < MOST_OUTPUT_PIECES && result; piece++)
    result = send_output_piece(state, args[1], piece, result);
  return result ? send_error_output(state, 0, 0, true) : 0;
}
