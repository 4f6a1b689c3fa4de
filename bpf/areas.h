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

// Also fails while another thread is changing the address space.
static __always_inline bool find_area(__u64 address, struct area* area) {
  return !bpf_find_vma(bpf_get_current_task_btf(), address, copy_area, area, 0);
}

// Above the main thread's first frame lie only its arguments and environment.
static __always_inline __u64 stack_bytes_in_use(__u64 stack_pointer, __u64 limit) {
  const __u64 used = bpf_get_current_task_btf()->mm->start_stack - stack_pointer;
  return used && used < limit ? used : limit;
}

// Whether an unreadable page is merely untouched, as in a large local array, and not past the end.
__noinline int stack_goes_on(__u64 page) {
  struct area area = {};
  return copies_stacks() && find_area(page, &area) && area.start < page && area.flags & VM_READ;
}
