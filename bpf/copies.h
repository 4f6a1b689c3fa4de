/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// A hook that is attached several times must still handle each event once.
//
// The kernel runs the copies in the order of their numbers, and may skip any of them. So a copy is
// the first to see an event unless the task last ran a lower copy of the same hook.
// pfx/capture/hook_plan.hpp says why there are copies.
#pragma once

#include "state.h"

// What a perf-style program returns. With 0, other users of the tracepoint would lose the event.
enum { PASS_ON = 1 };

enum { CACHE_LINE_BYTES = 64, LAST_RUN_LINES = PID_MAX_LIMIT / CACHE_LINE_BYTES };

struct last_runs {
  __u8 of_task[CACHE_LINE_BYTES];  // hook * PFX_MAX_COPIES + copy
};

// Neighbouring ids lie in different lines. User space shrinks it if no hook has copies.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, LAST_RUN_LINES);
  __type(key, __u32);
  __type(value, struct last_runs);
} last_runs SEC(".maps");

_Static_assert(PFX_HOOKS_END* PFX_MAX_COPIES <= 256, "a run fits in a byte");

static __always_inline bool has_copies(enum pfx_hook hook) {
  return settings.hooks_with_copies >> hook & 1;
}

static __always_inline __u32 own_copy(void* context, enum pfx_hook hook) {
  return has_copies(hook) ? bpf_get_attach_cookie(context) % PFX_MAX_COPIES : 0;
}

__noinline int note_run(__u64 hook, __u32 copy, __u32 tid) {
  const __u32 line = tid % LAST_RUN_LINES;
  struct last_runs* runs = bpf_map_lookup_elem(&last_runs, &line);
  if (!runs) return false;
  __u8* place = &runs->of_task[tid / LAST_RUN_LINES % CACHE_LINE_BYTES];
  const __u32 last = *place;
  *place = hook * PFX_MAX_COPIES + copy;
  if (last / PFX_MAX_COPIES == hook && last % PFX_MAX_COPIES < copy) return false;
  KEEP(hook);
  if (copy && hook < PFX_HOOKS_END) count(&status.covered_events[hook]);
  return true;
}

// Every hook asks this first, for any task, so that `covered_events` can be set against the
// kernel's count of skipped runs.
static __always_inline bool is_first_to_run(void* context, enum pfx_hook hook,
                                            const struct task_struct* task) {
  return !has_copies(hook) || note_run(hook, own_copy(context, hook), task->pid);
}
