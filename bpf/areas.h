/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Looking at the current task's address space.
#pragma once

#include "state.h"

enum { SMALLEST_PAGE = 4096, LARGEST_FRAME_PAGES = 4096 };

struct area {
  __u64 start;
  __u64 end;
  __u64 flags;
  __u64 page_offset;
  __u64 file;
};

static long copy_area(struct task_struct* task, struct vm_area_struct* found, struct area* area) {
  area->start = found->vm_start;
  area->end = found->vm_end;
  area->flags = found->vm_flags;
  area->page_offset = found->vm_pgoff;
  area->file = (__u64)BPF_CORE_READ(found, vm_file);
  return 0;
}

// The kernel cannot tell while another thread is changing the address space, nor after the first
// time in a hook that runs with interrupts off, as a signal's does.
enum { AREA_FOUND = 0, AREA_CANNOT_TELL = -16 };

static __always_inline long look_for_area(__u64 address, struct area* area) {
  return bpf_find_vma(bpf_get_current_task_btf(), address, copy_area, area, 0);
}

static __always_inline bool find_area(__u64 address, struct area* area) {
  return look_for_area(address, area) == AREA_FOUND;
}

static long skip_unreadable_page(__u32 index, __u64* address) {
  __u8 byte;
  if (!bpf_probe_read_user(&byte, sizeof byte, (const void*)*address)) return true;
  *address = (*address | (SMALLEST_PAGE - 1)) + 1;
  return false;
}

// Moves `address` up to the first byte that can be read, and returns whether there is one near.
static __always_inline bool skip_unreadable(__u64* address) {
  return bpf_loop(LARGEST_FRAME_PAGES, skip_unreadable_page, address, 0) < LARGEST_FRAME_PAGES;
}

// Moves the copy of a stack up to where its contents begin. The stack pointer may lie far below
// that: in a large frame that is still untouched, or in the guard gap after an overflow.
__noinline int aim_at_stack(struct thread_state* state) {
  if (!state || !copies_stacks() || !state->copy_left) return 0;
  state->copied_stack = true;
  const struct task_struct* task = bpf_get_current_task_btf();
  const __u64 first_frame = task->mm->start_stack;
  __u64 start = state->copy_address;
  if (!skip_unreadable(&start)) {
    struct area area = {};
    if (task->pid != task->tgid || !find_area(first_frame, &area) || area.start < start) return 0;
    start = area.start;
    if (!skip_unreadable(&start)) return 0;
  }
  state->copy_address = start;
  // Above the main thread's first frame lie only its arguments and environment.
  const __u64 used = first_frame - start;
  if (used && used < state->copy_left) state->copy_left = used;
  return 0;
}

// Whether the unreadable page that the copy has reached is merely untouched, as in a large local
// array, and not past the end.
__noinline int stack_goes_on(const struct thread_state* state) {
  struct area area = {};
  if (!state || !copies_stacks()) return false;
  // A frame that overflows a thread's stack can reach over the guard page, into another mapping.
  if (state->call.header.flags & PFX_CALL_OF_SIGNAL) return true;
  const __u64 page = state->copy_address;
  const long answer = look_for_area(page, &area);
  if (answer == AREA_CANNOT_TELL) return true;
  return answer == AREA_FOUND && area.start < page && area.flags & VM_READ;
}
