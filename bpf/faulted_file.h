/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which file is mapped at the address of a fault.
//
// bpf_find_vma fails whenever another thread waits to map or unmap something, which it does for as
// long as a fault holds the lock. So this follows the kernel's tree of mappings itself, with no
// lock, and believes only a mapping that says it holds the address.
#pragma once

#include "mappings.h"
#include "pfx/records/faults.h"

// A node's address has its type in the low bits (linux/maple_tree.h).
enum { NODE_ALIGNMENT = 256, NODE_TYPE_SHIFT = 3, NODE_TYPES = 16, MOST_PIVOTS = 15 };
// Enough to start again a few times, if a node is replaced meanwhile.
enum { MOST_TREE_STEPS = 64 };

// x86 marks a thread as a 32-bit one only while it is in a syscall.
static __always_inline __u32 gate_of_code(struct task_struct* task) {
#if defined(__TARGET_ARCH_x86)
  enum { CODE_SEGMENT = INSTRUCTION_POINTER + 1, USER32_CS = 0x23 };
  const __u64 segment = kernel_word((const __u64*)address_of(user_registers(task)) + CODE_SEGMENT);
  return (__u16)segment == USER32_CS ? PFX_GATE_COMPAT : PFX_GATE_NATIVE;
#else
  return gate_of(task, 0);
#endif
}

// What the node holds for this address: a node below it, or in a leaf a mapping.
__noinline __u64 entry_in_node(__u64 node, __u64 address) {
  if (!labels_descriptors()) return 0;
  const bool tracks_gaps = (node >> NODE_TYPE_SHIFT) % NODE_TYPES == maple_arange_64;
  const void* start = (const void*)(node & -(__u64)NODE_ALIGNMENT);
  const __u64 pivots = bpf_core_field_offset(struct maple_range_64, pivot);
  const __u64 slots = tracks_gaps ? bpf_core_field_offset(struct maple_arange_64, slot)
                                  : bpf_core_field_offset(struct maple_range_64, slot);
  __u64 place = 0;
  // A pivot is the last address of its slot. The last slot that is in use may lack one.
  for (; place < MOST_PIVOTS && pivots + place * 8 < slots; place++) {
    const __u64 last = kernel_word(start + pivots + place * 8);
    if (!last || last >= address) break;
  }
  return kernel_word(start + slots + place * 8);
}

struct area_search {
  __u64 memory;
  __u64 address;
  __u64 node;  // 0 to start at the root
  __u64 found;
};

static long descend_to_area(__u32 index, struct area_search* search) {
  const struct mm_struct* memory = (const void*)search->memory;
  const __u64 node = search->node ?: (__u64)BPF_CORE_READ(memory, mm_mt.ma_root);
  search->node = entry_in_node(node, search->address);
  if ((node >> NODE_TYPE_SHIFT) % NODE_TYPES != maple_leaf_64) return false;
  const struct vm_area_struct* area = (const void*)search->node;
  search->node = 0;
  if (BPF_CORE_READ(area, vm_mm) != memory || search->address < BPF_CORE_READ(area, vm_start) ||
      search->address >= BPF_CORE_READ(area, vm_end)) {
    return false;
  }
  search->found = (__u64)area;
  return true;
}

// Makes the state's call a fault at this address. Returns the file that is mapped there, or 0.
__noinline __u64 describe_fault(struct thread_state* state, __u64 address) {
  if (!state || !labels_descriptors()) return 0;
  const struct task_struct* task = (const void*)state->task_address;
  struct area_search search = {(__u64)BPF_CORE_READ(task, mm), address};
  bpf_loop(MOST_TREE_STEPS, descend_to_area, &search, 0);
  const struct vm_area_struct* area = (const void*)search.found;
  const __u64 file = (__u64)BPF_CORE_READ(area, vm_file);
  struct pfx_call* call = &state->call;
  call->number = PFX_FAULT_NUMBER;
  call->subcall = PFX_FAULT_SUBCALL;
  call->args[0] = address;
  call->args[1] = file ? PFX_MEMORY_FILE : area ? PFX_MEMORY_ANONYMOUS : PFX_MEMORY_UNKNOWN;
  call->args[2] = 0;
  if (!file) return 0;
  call->args[2] =
      BPF_CORE_READ(area, vm_pgoff) * settings.page_size + address - BPF_CORE_READ(area, vm_start);
  return file;
}

__noinline int label_mapped_file(struct thread_state* state, __u64 file) {
  if (!state || !file || !labels_descriptors()) return 0;
  state->walk = path_as_opened((const void*)file);
  const struct dentry* dentry = (const void*)READ_ONCE(state->walk.dentry);
  state->phase = PFX_PHASE_ENTRY;
  struct pfx_descriptor* head =
      (void*)(open_item(state, PFX_ITEM_DESCRIPTOR, PFX_MAPPED_DESCRIPTOR, false) + 1);
  __builtin_memset(head, 0, sizeof *head);
  head->inode = BPF_CORE_READ(dentry, d_inode, i_ino);
  head->mode = BPF_CORE_READ(dentry, d_inode, i_mode);
  state->walk_fd = PFX_MAPPED_DESCRIPTOR;
  state->walk_length = sizeof *head;
  struct thread_state* walker = state;
  if (has_made_up_name(dentry)) {  // as a memfd has
    head->flags = PFX_DESCRIPTOR_PSEUDO;
    add_name(state, BPF_CORE_READ(dentry, d_name.name));
    end_names(state);
  } else if (climb(state)) {
    bpf_loop(MAX_PATH_STEPS / STEPS_AT_A_TIME, climb_on, &walker, 0);
  }
  close_item(state, current_item(state), state->walk_length);
  return 0;
}

static __always_inline void capture_fault(struct thread_state* state, __u64 address) {
  label_mapped_file(state, describe_fault(state, address));
}
