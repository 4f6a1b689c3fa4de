/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Runs capture plans (pfx/plan/plan.h).
//
// `other` is null when the thread captures its own call. The sweep passes the task whose blocked
// call it reads; that code is a second copy, since only a sleepable program may contain it.
#pragma once

#include "arch.h"
#include "areas.h"
#include "awaited.h"
#include "budget.h"
#include "descriptor.h"
#include "items.h"
#include "page_cache.h"
#include "process_id.h"
#include "python_frames.h"
#include "residency.h"
#include "root.h"
#include "socket_data.h"
#include "stack_blocks.h"

static __always_inline long read_user(void* to, __u64 length, __u64 address,
                                      struct task_struct* other) {
  return other ? read_resident(to, length, untagged(address), other)
               : bpf_probe_read_user(to, length, (const void*)untagged(address));
}

static __always_inline __u64 register_value(const struct thread_state* state, __u64 index) {
  // The arguments and the result are read where they already lie, in the record.
  index %= PFX_REGISTERS;
  KEEP(index);
  if (index > PFX_REG_RESULT) return READ_ONCE(state->registers[index]);
  return ((const volatile __u64*)state->call.args)[index];
}

static __always_inline __u64 at_most_a_chunk(__u64 length) {
  KEEP(length);
  if (length > CHUNK_BYTES) length = CHUNK_BYTES;
  KEEP(length);
  return length;
}

// Copies what is readable of the next `length` bytes, and returns how many those were.
static __always_inline __u64 copy_bytes(void* to, __u64 length, __u64 address,
                                        struct task_struct* other) {
  if (!read_user(to, length, address, other)) return length;
  const __u64 in_page = at_most_a_chunk(SMALLEST_PAGE - address % SMALLEST_PAGE);
  return in_page < length && !read_user(to, in_page, address, other) ? in_page : 0;
}

// The next piece of a string; sets `ended` if the NUL is in it.
static __always_inline __u64 copy_string(void* to, __u64 length, __u64 address,
                                         struct task_struct* other, bool* ended) {
  long copied;
  if (other) {
    if (!copy_bytes(to, length, address, other)) return 0;
    // Measures it in place; a failed first read has left zeros past the end of the page.
    copied = bpf_probe_read_kernel_str(to, length + 1, to);
  } else {
    copied = bpf_probe_read_user_str(to, length + 1, (const void*)untagged(address));
  }
  // That read takes one byte more than is kept, and this byte alone may be missing.
  if (copied <= 0) return read_user(to, length, address, other) ? 0 : length;
  *ended = (__u64)copied <= length;
  return *ended ? copied : length;
}

// For an input that could not be read even after the call. Returns how many bytes it copied.
static __always_inline __u64 copy_untouched(struct thread_state* state, void* to, __u64 length,
                                            bool is_string, bool* ended) {
  if (!settings.reads_page_cache) return 0;
  if (!state->rereading && !(state->call.header.flags & PFX_CALL_ENTRY_UNSEEN)) return 0;
  if (!copy_from_page_cache(state, untagged(state->copy_address), length)) return 0;
  if (!is_string) return length;
  const __u64 with_nul = bpf_probe_read_kernel_str(to, length + 1, to);
  *ended = with_nul <= length;
  return *ended ? with_nul : length;
}

static __always_inline void copy_chunk(struct thread_state* state, __u8 code,
                                       struct task_struct* other) {
  const __u8 kind = code == PFX_OP_STACK ? PFX_ITEM_STACK : PFX_ITEM_MEMORY;
  const __u64 address = state->copy_address;
  struct pfx_item* item = open_item(state, kind, address, state->copy_continues);
  __u64 wanted = state->copy_left;
  // A string that is read blind must not run into the next page, which may be missing.
  const __u64 in_page = SMALLEST_PAGE - address % SMALLEST_PAGE;
  if (other && wanted > in_page) wanted = in_page;
  const bool is_own_stack = copies_stacks() && !other && code == PFX_OP_STACK;
  const __u64 in_block = PFX_STACK_BLOCK - address % PFX_STACK_BLOCK;
  if (is_own_stack && wanted > in_block) wanted = in_block;
  wanted = at_most_a_chunk(wanted);

  bool ended = false;
  __u64 copied = code == PFX_OP_STRING ? copy_string(item + 1, wanted, address, other, &ended)
                                       : copy_bytes(item + 1, wanted, address, other);
  if (copies_stacks() && !copied && code == PFX_OP_STACK) {
    const bool goes_on = state->copy_left > in_page &&
                         (other ? continues_mapping(other, address) : stack_goes_on(state));
    state->copy_address += in_page;
    state->copy_left = goes_on ? state->copy_left - in_page : 0;
    state->copy_continues = false;
    return;
  }
  if (!copied && !other) {
    copied = copy_untouched(state, item + 1, at_most_a_chunk(wanted < in_page ? wanted : in_page),
                            code == PFX_OP_STRING, &ended);
  }
  if (!copied) {
    item->kind = PFX_ITEM_FAULT;
    item->continues = false;
    state->faulted = true;
  }
  close_item(state, item,
             is_own_stack && copied == PFX_STACK_BLOCK ? abridge_block(state) : copied);
  state->copy_address += copied;
  state->copy_left = copied && !ended ? state->copy_left - copied : 0;
  state->copy_continues = true;
}

static __always_inline bool chooses_file(__u8 code) {
  return labels_descriptors() && code >= PFX_OP_BEGIN_CHOICE && code <= PFX_OP_END_CHOICE;
}

// In place of a copy, looks through the next chunk of a wait's list.
static __always_inline void scan_chunk(struct thread_state* state, const struct pfx_op* op,
                                       struct task_struct* other) {
  struct pfx_item* scratch = open_item(state, PFX_ITEM_MEMORY, 0, false);
  const __u64 length = at_most_a_chunk(state->copy_left);
  if (read_user(scratch + 1, length, state->copy_address, other)) {
    state->awaited = (struct wait_choice){.is_final = true};
  } else if (op->code == PFX_OP_SCAN_POLL_LIST) {
    scan_poll_list(state, length);
  } else if (op->code == PFX_OP_SCAN_DESCRIPTOR_SET) {
    scan_descriptor_set(state, length, (state->copy_address - register_value(state, op->a)) * 8,
                        (__u32)register_value(state, op->target));
  } else if (!other) {
    scan_epoll_events(state, length, op->scale, (int)register_value(state, op->target));
  }
  state->copy_address += length;
  state->copy_left = state->awaited.is_final ? 0 : state->copy_left - length;
}

// In place of a copy, asks which pages of its next region are resident.
static __always_inline void survey_region(struct thread_state* state) {
  const __u64 in_region = PFX_REGION_BYTES - state->copy_address % PFX_REGION_BYTES;
  is_resident(untagged(state->copy_address));
  state->copy_address += in_region;
  state->copy_left = state->copy_left > in_region ? state->copy_left - in_region : 0;
}

static __always_inline __u64 store_registers(struct thread_state* state,
                                             struct task_struct* other) {
  struct pt_regs* regs = user_registers(other ? other : bpf_get_current_task_btf());
  if (!state->rereading) {
    struct pfx_item* item = open_item(state, PFX_ITEM_REGISTERS, 0, false);
    bpf_probe_read_kernel(item + 1, USER_REGISTERS_BYTES, regs);
    close_item(state, item, USER_REGISTERS_BYTES);
  }
  return stack_pointer(regs, state->call.header.gate);
}

static __always_inline bool failed(const struct thread_state* state) {
  return (__u64)state->call.result >= (__u64)-PFX_MAX_ERRNO;
}

static __always_inline __u64 mask_of(const struct pfx_op* op) {
  return op->flags & PFX_OP_32_BIT ? 0xffffffffULL : ~0ULL;
}

static __always_inline __u64 operand_of(const struct thread_state* state, const struct pfx_op* op) {
  return (register_value(state, op->b) + op->immediate) & mask_of(op);
}

static __always_inline __u64 copy_length(const struct pfx_op* op, __u64 count) {
  return count >> 32 || count * op->scale > op->limit ? op->limit : count * op->scale;
}

// A list is left for scan_chunk.
static __always_inline void execute_choice(struct thread_state* state, const struct pfx_op* op,
                                           __u64 base, __u64 operand) {
  if (op->code == PFX_OP_BEGIN_CHOICE) {
    state->awaited = (struct wait_choice){};
  } else if (op->code == PFX_OP_EPOLL_SET) {
    state->awaited.file = only_file_in_epoll(state, (int)base);
  } else if (op->code == PFX_OP_END_CHOICE) {
    if (!state->rereading) capture_awaited(state);
  } else if (base && !state->awaited.is_final) {
    state->copy_left = copy_length(op, operand);
    state->copy_address = base;
  }
}

// Starts an operation, and returns whether it jumps. A copy is left for copy_chunk.
static __always_inline bool execute(struct thread_state* state, const struct pfx_op* op,
                                    struct task_struct* other) {
  const __u8 code = op->code;
  const __u64 base = register_value(state, op->a);
  const __u64 operand = operand_of(state, op);
  __u64 value = 0;

  if (code == PFX_OP_COPY || code == PFX_OP_STRING || code == PFX_OP_STACK) {
    if (!base || (code == PFX_OP_STACK && state->rereading && !(other && survey.only_asks)))
      return false;
    state->copy_left = code == PFX_OP_STRING ? op->limit : copy_length(op, operand);
    if (copies_socket_data() && op->flags & PFX_OP_WITHIN_ALLOWANCE)
      limit_to_allowance(state, op->jump);
    state->copy_address = base + op->offset;
    if (copies_stacks() && code == PFX_OP_STACK && !other) aim_at_stack(state);
    state->copy_continues = false;
    return false;
  }
  if (code == PFX_OP_DESCRIPTOR) {
    if (labels_descriptors() && !state->rereading && may_label(state))
      capture_descriptor(state, (int)base);
    return false;
  }
  if (chooses_file(code)) {
    execute_choice(state, op, base, operand);
    return false;
  }
  if (labels_descriptors() && code == PFX_OP_ROOT) {
    if (!state->rereading) capture_root(state);
    return false;
  }
  if (describes_ids() && code == PFX_OP_PROCESS_ID) {
    if (!state->rereading && may_label(state)) capture_process_id(state, (int)base);
    return false;
  }
  if (code == PFX_OP_LOAD) {
    if (!base) return true;
    if (read_user(&value, ((op->scale - 1) & 7) + 1, base + op->offset, other)) {
      state->faulted = true;
      return true;
    }
  } else if (code == PFX_OP_REGISTERS) {
    value = store_registers(state, other);
  } else if (code == PFX_OP_NETLINK) {
    value = capture_netlink(state, (int)base, !other);
  } else {
    value = pfx_calculate(code, base & mask_of(op), operand);
    if (code >= PFX_OP_JUMP_EQUAL) return value;
  }
  state->registers[op->target % PFX_REGISTERS] = value;
  return false;
}

// One operation, or one chunk of a long copy. Returns whether the plan goes on.
static __always_inline int step(struct thread_state* state, struct task_struct* other) {
  const struct pfx_op* op = &ops[state->next_op % PFX_MAX_OPS];
  if (op->code == PFX_OP_END || state->dropped) return false;
  if (!state->copy_left && !(op->flags & PFX_OP_IF_SUCCESS && failed(state)) &&
      execute(state, op, other)) {
    state->next_op = op->jump;
    return true;
  }
  if (READ_ONCE(state->copy_left)) {
    if (other && survey.only_asks) {
      survey_region(state);
    } else if (chooses_file(op->code)) {
      scan_chunk(state, op, other);
    } else {
      copy_chunk(state, op->code, other);
    }
  }
  if (READ_ONCE(state->copy_left)) return true;
  state->next_op++;
  return !(op->flags & PFX_OP_LAST);
}

// Global, so that the verifier checks it once rather than at every step.
__noinline int step_own(struct thread_state* state) { return state && step(state, 0); }

struct plan_run {
  struct thread_state* state;
  struct task_struct* other;
  __u32 plan;
  bool rereading;
};

static __always_inline void start_plan(struct thread_state* state, __u32 plan) {
  state->next_op = plan;
  state->copy_left = 0;
  if (copies_stacks()) state->copied_stack = false;
}

static long own_steps(__u32 index, struct thread_state** state) {
  return is_zero(may_take_step(*state, index) && step_own(*state));
}

// Runs the plan twice: to ask about the pages that it needs, and then to copy them.
static long other_steps(__u32 index, struct plan_run* run) {
  struct thread_state* state = run->state;
  struct task_struct* other = run->other;
  __builtin_assume(other != 0);
  if (may_take_step(state, index) && step(state, other)) return false;
  if (!survey.only_asks || survey.postponed) return true;
  survey.only_asks = false;
  state->rereading = run->rereading;
  reset_budget(state);
  start_plan(state, run->plan);
  return false;
}

// Adds to a copy of the stack what the process's language needs.
__noinline int serve_runtime(struct thread_state* state) {
  if (!state || !copies_stacks()) return 0;
  const __u64 runtime = own_runtime();
  state->needs_exact_times = runtime == PFX_RUNTIME_NEEDS_EXACT_TIMES;
  return runtime > PFX_RUNTIME_NEEDS_EXACT_TIMES ? capture_python_frames(state, runtime) : 0;
}

static __always_inline void run_plan(struct thread_state* state, __u32 plan, enum pfx_phase phase,
                                     struct task_struct* other) {
  if (!plan) return;
  start_plan(state, plan);
  state->phase = phase;
  if (other) {
    struct plan_run run = {state, other, plan, state->rereading};
    survey.only_asks = state->rereading = true;  // which keeps it from storing any other item
    reset_budget(state);
    bpf_loop(PFX_MAX_STEPS, other_steps, &run, 0);
    return;
  }
  if (step_own(state)) bpf_loop(PFX_MAX_STEPS, own_steps, &state, 0);
  if (copies_stacks() && state->copied_stack) serve_runtime(state);
  if (phase == PFX_PHASE_ENTRY) pause_budget(state);
}

// Most plans are one short copy, which this makes without the interpreter's call and bookkeeping.
// Returns whether that was all; if not, it has stored nothing.
static __always_inline bool copy_at_once(struct thread_state* state, __u32 plan,
                                         enum pfx_phase phase) {
  const struct pfx_op* op = &ops[plan % PFX_MAX_OPS];
  if (!(op->flags & PFX_OP_LAST) || state->items_used > ITEMS_FLUSH_LEVEL) return false;
  if (op->flags & PFX_OP_IF_SUCCESS && failed(state)) return true;
  const __u64 base = register_value(state, op->a);
  const __u64 address = base + op->offset;
  struct pfx_item* item = current_item(state);
  __u64 length = 0;
  if (base && op->code == PFX_OP_STRING) {
    const __u64 room = at_most_a_chunk(op->limit);
    length = bpf_probe_read_user_str(item + 1, room + 1, (const void*)untagged(address));
    if (length > room) return false;
  } else if (base && op->code == PFX_OP_COPY) {
    if (copies_socket_data() && op->flags & PFX_OP_WITHIN_ALLOWANCE && !is_known_socket(state))
      return false;
    length = copy_length(op, operand_of(state, op));
    if (length > CHUNK_BYTES || read_user(item + 1, at_most_a_chunk(length), address, 0))
      return false;
  }
  if (!length) return false;
  *item = (struct pfx_item){.address = address, .kind = PFX_ITEM_MEMORY, .phase = phase};
  close_item(state, item, length);
  return true;
}

// Likewise for the descriptor that most plans begin with. Returns the rest of the plan, or 0.
static __always_inline __u32 label_at_once(struct thread_state* state, __u32 plan,
                                           enum pfx_phase phase) {
  const struct pfx_op* op = &ops[plan % PFX_MAX_OPS];
  if (op->code != PFX_OP_DESCRIPTOR || state->dropped || !label_is_untimed(state)) return plan;
  state->phase = phase;
  if (!(op->flags & PFX_OP_IF_SUCCESS && failed(state))) {
    capture_descriptor(state, (int)register_value(state, op->a));
  }
  return op->flags & PFX_OP_LAST ? 0 : plan + 1;
}

static __always_inline void run_own_plan(struct thread_state* state, __u32 plan,
                                         enum pfx_phase phase) {
  if (labels_descriptors() && plan) plan = label_at_once(state, plan, phase);
  if (plan && !copy_at_once(state, plan, phase)) run_plan(state, plan, phase, 0);
}

// An input may lie in a page that was not mapped at entry; the call has faulted it in by now.
static __always_inline void reread_inputs(struct thread_state* state) {
  if (!state->faulted) return;
  state->rereading = true;
  run_plan(state, state->rule.entry_plan, PFX_PHASE_ENTRY, 0);
  state->rereading = false;
}
