/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Lets the sweep read another thread's memory without waiting and without faulting a page in.
//
// The helper that copies from another task does both, and BPF cannot see page tables. So the sweep
// asks user space which pages are resident, and postpones the call to its next walk.
#pragma once

#include "state.h"

enum { REGION_CHOICES = 16 };

// About the call that the sweep is looking at. Without `volatile`, clang splits it into variables
// whose BTF Linux 6.1 refuses.
static volatile struct {
  __u64 task_address;
  __u64 tid;
  bool only_asks;  // the plan is being run to learn which pages it needs, and stores nothing
  bool postponed;
} survey;

static __always_inline bool postpone_call(void) {
  if (!status.sweep_may_postpone) return false;
  status.sweep_has_postponed = true;
  survey.postponed = true;
  return false;
}

// Whether a new reader of this semaphore would have to wait.
__noinline int excludes_readers(__u64 address) {
  const struct rw_semaphore* lock = (const void*)address;
  if (bpf_core_field_exists(lock->count)) {
    return BPF_CORE_READ(lock, count.counter) & (RWSEM_WRITER_LOCKED | RWSEM_FLAG_WAITERS);
  }
  return BPF_CORE_READ((const struct rw_semaphore___rt*)lock, rwbase.readers.counter) >= 0;
}

// Whether the block at `address` can be read at once.
__noinline int is_resident(__u64 address) {
  // The holder of either lock may itself be waiting for storage.
  const struct task_struct* task = (const void*)survey.task_address;
  const __u64 memory = (__u64)BPF_CORE_READ(task, mm), group = (__u64)BPF_CORE_READ(task, signal);
  if (excludes_readers(memory + bpf_core_field_offset(struct mm_struct, mmap_lock)) ||
      excludes_readers(group + bpf_core_field_offset(struct signal_struct, exec_update_lock))) {
    return postpone_call();
  }
  const __u64 start = address - address % PFX_REGION_BYTES, tid = survey.tid;
  const __u64 first = (start / PFX_REGION_BYTES ^ tid << 32) * 0x9e3779b97f4a7c15ULL;
  for (__u64 choice = 0; choice < REGION_CHOICES; choice++) {
    struct pfx_region* region =
        &regions[((first >> (64 - PFX_REGION_BITS)) + choice) % (1 << PFX_REGION_BITS)];
    if (!region->tid) *region = (struct pfx_region){start, tid};
    if (region->tid != tid || region->start != start) continue;
    if (!region->is_answered) break;
    return region->blocks >> (address % PFX_REGION_BYTES / PFX_BLOCK_BYTES) & 1;
  }
  return postpone_call();
}

// `length` is at most a block.
static __always_inline long read_resident(void* to, __u64 length, __u64 address,
                                          struct task_struct* task) {
  if (!is_resident(address) || !is_resident(address + length - 1)) return -1;
  return bpf_copy_from_user_task(to, length, (const void*)address, task, 0);
}

static long note_area_start(struct task_struct* task, struct vm_area_struct* area, __u64* start) {
  if (area->vm_flags & VM_READ) *start = area->vm_start;
  return 0;
}

// Whether a page that is not resident lies within the same mapping as the page before it.
static __always_inline bool continues_mapping(struct task_struct* task, __u64 page) {
  __u64 start = page;
  bpf_find_vma(task, page, note_area_start, &start, 0);
  return start < page;
}
