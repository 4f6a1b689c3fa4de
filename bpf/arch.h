/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The host's calling conventions.
#pragma once

#include "state.h"

enum { NO_SYSCALL = 0xffffffff, ENOSYS = 38 };

static __always_inline struct pt_regs* user_registers(struct task_struct* task) {
  return (struct pt_regs*)bpf_task_pt_regs(task);
}

// Keeps a load in its branch. Merged with another, it would have no fixed offset.
#define LOADED(field)    \
  ({                     \
    __u64 value = field; \
    KEEP(value);         \
    value;               \
  })

#if defined(__TARGET_ARCH_x86)

enum { USER_REGISTERS_BYTES = 21 * 8, INSTRUCTION_POINTER = 16, TS_COMPAT = 0x2 };

static __always_inline __u32 gate_of(const struct task_struct* task, __u32 number) {
  if (task->thread_info.status & TS_COMPAT) return PFX_GATE_COMPAT;
  return number >> 30 == 1 ? PFX_GATE_X32 : PFX_GATE_NATIVE;
}

// As gate_of, for a caller that has the registers at hand, which saves arm64 a helper call.
static __always_inline __u32 gate_in(const struct task_struct* task, const struct pt_regs* regs,
                                     __u32 number) {
  return gate_of(task, number);
}

static __always_inline bool is_compat(__u64 task_address) {
  return BPF_CORE_READ((struct task_struct*)task_address, thread_info.status) & TS_COMPAT;
}

static __always_inline __u32 number_in(const struct pt_regs* regs) { return regs->orig_ax; }

static __always_inline __u32 compat_selector(const struct pt_regs* regs) { return regs->bx; }

static __always_inline void read_arguments(__u64* args, const struct pt_regs* regs, __u32 gate) {
  if (gate == PFX_GATE_COMPAT) {
    args[0] = (__u32)regs->bx;
    args[1] = (__u32)regs->cx;
    args[2] = (__u32)regs->dx;
    args[3] = (__u32)regs->si;
    args[4] = (__u32)regs->di;
    args[5] = (__u32)regs->bp;
    asm volatile("");  // merged with the loads below, these would have no fixed offset
  } else {
    args[0] = regs->di;
    args[1] = regs->si;
    args[2] = regs->dx;
    args[3] = regs->r10;
    args[4] = regs->r8;
    args[5] = regs->r9;
  }
}

// One argument of a 64-bit call.
static __always_inline __u64 native_argument(const struct pt_regs* regs, __u32 index) {
  if (index < 2) return index ? LOADED(regs->si) : LOADED(regs->di);
  if (index < 4) return index == 2 ? LOADED(regs->dx) : LOADED(regs->r10);
  return index == 4 ? LOADED(regs->r8) : LOADED(regs->r9);
}

static __always_inline bool awaits_result(const struct pt_regs* regs) {
  return (__s64)regs->ax == -ENOSYS;
}

static __always_inline __u64 instruction_pointer(const struct pt_regs* regs) { return regs->ip; }

static __always_inline __u64 stack_pointer(const struct pt_regs* regs, __u32 gate) {
  return regs->sp;
}

static __always_inline __u64 untagged(__u64 address) { return address; }

static __always_inline __u64 thread_pointer(const struct task_struct* task) {
  return task->thread.fsbase;
}

#else

enum { USER_REGISTERS_BYTES = 34 * 8, INSTRUCTION_POINTER = 32, PSR_MODE32_BIT = 0x10 };

// The saved processor state is the architecture's, whereas the kernel may renumber its thread
// flags.
static __always_inline __u32 gate_in(const struct task_struct* task, const struct pt_regs* regs,
                                     __u32 number) {
  return regs->pstate & PSR_MODE32_BIT ? PFX_GATE_COMPAT : PFX_GATE_NATIVE;
}

static __always_inline __u32 gate_of(const struct task_struct* task, __u32 number) {
  return gate_in(task, user_registers((struct task_struct*)task), number);
}

// Every task's registers lie at the same place in its kernel stack.
static __always_inline bool is_compat(__u64 task_address) {
  struct task_struct* current = bpf_get_current_task_btf();
  const __u64 place = address_of(user_registers(current)) - (__u64)BPF_CORE_READ(current, stack);
  const struct pt_regs* regs = BPF_CORE_READ((struct task_struct*)task_address, stack) + place;
  return BPF_CORE_READ(regs, pstate) & PSR_MODE32_BIT;
}

static __always_inline __u32 number_in(const struct pt_regs* regs) { return regs->syscallno; }

static __always_inline __u32 compat_selector(const struct pt_regs* regs) { return regs->orig_x0; }

static __always_inline void read_arguments(__u64* args, const struct pt_regs* regs, __u32 gate) {
  const __u64 mask = gate == PFX_GATE_COMPAT ? 0xffffffffULL : ~0ULL;
  args[0] = regs->orig_x0 & mask;  // x0 itself is overwritten by the result
  args[1] = regs->regs[1] & mask;
  args[2] = regs->regs[2] & mask;
  args[3] = regs->regs[3] & mask;
  args[4] = regs->regs[4] & mask;
  args[5] = regs->regs[5] & mask;
}

static __always_inline __u64 native_argument(const struct pt_regs* regs, __u32 index) {
  if (index < 2) return index ? LOADED(regs->regs[1]) : LOADED(regs->orig_x0);
  if (index < 4) return index == 2 ? LOADED(regs->regs[2]) : LOADED(regs->regs[3]);
  return index == 4 ? LOADED(regs->regs[4]) : LOADED(regs->regs[5]);
}

static __always_inline bool awaits_result(const struct pt_regs* regs) {
  return regs->regs[0] == regs->orig_x0;
}

static __always_inline __u64 instruction_pointer(const struct pt_regs* regs) { return regs->pc; }

static __always_inline __u64 stack_pointer(const struct pt_regs* regs, __u32 gate) {
  __u64 compat = regs->regs[13], native = regs->sp;
  KEEP(compat);
  KEEP(native);
  return gate == PFX_GATE_COMPAT ? compat : native;
}

static __always_inline __u64 untagged(__u64 address) { return address << 8 >> 8; }

// As of the last time that the thread left a CPU: a program sets it without telling the kernel.
static __always_inline __u64 thread_pointer(const struct task_struct* task) {
  return task->thread.uw.tp_value;
}

#endif

// What the program of a software perf event is given.
struct bpf_perf_event_data {
  __u64 registers[USER_REGISTERS_BYTES / 8];  // of the code that it interrupted
  __u64 period;
  __u64 address;  // of a page fault
};

static __always_inline bool interrupted_kernel(const struct bpf_perf_event_data* event) {
  return (__s64)event->registers[INSTRUCTION_POINTER] < 0;
}

// io_uring's own threads keep the gate and the number of the call that made them.
static __always_inline __u32 gate_of_current(struct task_struct* task) {
#if defined(__TARGET_ARCH_x86)
  return gate_of(task, number_in(user_registers(task)));
#else
  return gate_of(task, 0);
#endif
}
