/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Looking at the current task's address space.
#pragma once

#include "state.h"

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

// Above the main thread's first frame lie only its arguments and environment.
static __always_inline __u64 stack_bytes_in_use(__u64 stack_pointer, __u64 limit) {
  const __u64 used = bpf_get_current_task_btf()->mm->start_stack - stack_pointer;
  return used && used < limit ? used : limit;
}

// Whether an unreadable page is merely untouched, as in a large local array, and not past the end.
__noinline int stack_goes_on(__u64 page) {
  struct area area = {};
  if (!copies_stacks()) return false;
  const long answer = look_for_area(page, &area);
  if (answer == AREA_CANNOT_TELL) return true;
  return answer == AREA_FOUND && area.start < page && area.flags & VM_READ;
}
