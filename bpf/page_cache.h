/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Reading a page of a mapped file that the thread has never touched, such as a string constant of
// a call that seccomp refuses. It comes from the page cache, so nothing is faulted in or waited
// for.
#pragma once

#include "items.h"
#include "pfx/capture/kernel_functions.h"

KERNEL_FUNCTION(int, iter_task_vma_new, struct bpf_iter_task_vma* areas, struct task_struct* task,
                __u64 address);
KERNEL_FUNCTION(struct vm_area_struct*, iter_task_vma_next, struct bpf_iter_task_vma* areas);
KERNEL_FUNCTION(void, iter_task_vma_destroy, struct bpf_iter_task_vma* areas);
KERNEL_FUNCTION(int, dynptr_from_file, struct file* file, __u32 flags, struct bpf_dynptr* contents);
KERNEL_FUNCTION(int, dynptr_file_discard, struct bpf_dynptr* contents);

// Copies `length` bytes of one page into the open item. Returns whether it could.
__noinline int copy_from_page_cache(struct thread_state* state, __u64 address, __u64 length) {
  if (!state || !settings.reads_page_cache || length > CHUNK_BYTES) return false;
  struct bpf_iter_task_vma areas;
  iter_task_vma_new(&areas, bpf_get_current_task_btf(), address);
  const struct vm_area_struct* area = iter_task_vma_next(&areas);
  struct file* file = area ? area->vm_file : 0;
  long error = true;
  // With an anon_vma, the process may have a changed copy of the page in swap.
  if (file && area->vm_start <= address && area->vm_flags & VM_READ && !area->anon_vma) {
    const __u64 offset = area->vm_pgoff * settings.page_size + (address - area->vm_start);
    struct bpf_dynptr contents;
    dynptr_from_file(file, 0, &contents);
    error = offset >> 32 || bpf_dynptr_read(current_item(state) + 1, length, &contents, offset, 0);
    dynptr_file_discard(&contents);
  }
  iter_task_vma_destroy(&areas);
  return !error;
}
