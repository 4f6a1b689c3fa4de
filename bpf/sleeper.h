/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What lets a thread be found in a language runtime's own lists (pfx_sleeper).
#pragma once

#include "arch.h"
#include "items.h"
#include "pfx/records/code.h"

static __always_inline void describe_sleeper(struct pfx_sleeper* sleeper,
                                             const struct task_struct* task) {
  sleeper->thread_pointer = thread_pointer(task);
  sleeper->exit_word = (__u64)task->clear_child_tid;
  sleeper->switches = task->nvcsw + task->nivcsw;
}

// The sweep cannot follow a runtime's pointers, so user space does that afterwards.
static __always_inline void note_sleeper(struct thread_state* state,
                                         const struct task_struct* task) {
  state->phase = PFX_PHASE_ENTRY;
  struct pfx_item* item = open_item(state, PFX_ITEM_SLEEPER, 0, false);
  describe_sleeper((struct pfx_sleeper*)(item + 1), task);
  close_item(state, item, sizeof(struct pfx_sleeper));
}
