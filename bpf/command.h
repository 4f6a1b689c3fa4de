/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Sends a process's command line, which may be gone before user space could read it from /proc.
#pragma once

#include "pfx/records/process.h"
#include "thread.h"

struct command_buffer {
  struct pfx_command record;
  char text[PFX_COMMAND_BYTES + 8];
};

// A program never runs twice at once on one CPU, but it may preempt another, so each copy of each
// hook has a buffer.
enum command_hook { COMMAND_AT_EXEC, COMMAND_AT_EXIT, COMMAND_HOOKS };

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, COMMAND_HOOKS);
  __type(key, __u32);
  __type(value, struct command_buffer);
} command_buffers SEC(".maps");

// `task` must be the current one. Before Linux 6.16, an exiting task has no memory left to read.
static __always_inline void send_command(const struct thread_state* state,
                                         const struct task_struct* task, __u32 hook, __u32 copy) {
  if (!settings.command_lines || state->hidden) return;
  const __u32 place = copy * COMMAND_HOOKS + hook;
  struct command_buffer* buffer = bpf_map_lookup_elem(&command_buffers, &place);
  const __u64 start = BPF_CORE_READ(task, mm, arg_start);
  __u64 length = BPF_CORE_READ(task, mm, arg_end) - start;
  if (!buffer || !start) return;
  buffer->record.is_cut = length > PFX_COMMAND_BYTES;
  KEEP(length);
  if (length > PFX_COMMAND_BYTES) length = PFX_COMMAND_BYTES;
  if (bpf_probe_read_user(buffer->text, length, (const void*)start)) return;
  buffer->record.copied = length;
  __u64 padded = (length + 7) & ~7ULL;
  KEEP(padded);
  // Not `> PFX_COMMAND_BYTES`: that makes the verifier of Linux 6.17 and 6.18 taint the kernel.
  if (padded >= PFX_COMMAND_BYTES + 8) return;
  // The padding must not carry bytes of the command line that was here before.
  __builtin_memset(buffer->text + length, 0, 7);
  buffer->record.header = state->call.header;
  buffer->record.header.flags = 0;
  buffer->record.header.time_ns = bpf_ktime_get_ns();
  send_event(&buffer->record.header, PFX_RECORD_COMMAND, sizeof buffer->record + padded, VITAL);
}

// A child that never execs may have given itself a title, as the workers of many servers do.
static __always_inline void send_title(const struct thread_state* state,
                                       const struct task_struct* task, __u32 copy) {
  if (task->flags & PF_FORKNOEXEC) send_command(state, task, COMMAND_AT_EXIT, copy);
}
