/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which call a thread is making, and the rule for it.
#pragma once

#include "expression.h"
#include "interpreter.h"

struct call_choice {
  struct pfx_rule rule;
  __u32 number;
  __u32 subcall;
  __u32 gate;
  __u32 multiplexer;
};

static __always_inline const struct pfx_rule* rule_at(__u32 gate, __u64 slot) {
  KEEP(slot);
  if (slot >= PFX_SLOTS) slot = PFX_SLOT_UNKNOWN;
  KEEP(slot);
  return &rules[gate][slot];
}

static __always_inline __u32 multiplexer_of(const struct pfx_rule* rule) {
  return rule->flags & (PFX_RULE_SOCKETCALL | PFX_RULE_IPC);
}

static __always_inline __u32 subcall_index(__u32 multiplexer, __u32 selector) {
  return multiplexer == PFX_RULE_IPC ? selector & 0xffff : selector;
}

static __always_inline __u32 subcall_slot(__u32 multiplexer, __u32 index) {
  return index + (multiplexer == PFX_RULE_IPC ? PFX_SLOT_IPC : PFX_SLOT_SOCKETCALL);
}

static __always_inline struct call_choice choose_subcall(const struct pfx_rule* rule,
                                                         const struct pt_regs* regs, __u32 number,
                                                         __u32 gate) {
  const struct call_choice outer = {*rule, number, 0, gate, 0};
  const __u32 multiplexer = multiplexer_of(rule);
  const __u32 selector = compat_selector(regs);
  const __u32 index = subcall_index(multiplexer, selector);
  if (index >= PFX_SUBCALLS) return outer;
  const struct pfx_rule inner = *rule_at(gate, subcall_slot(multiplexer, index));
  if (!(inner.flags & multiplexer)) return outer;
  return (struct call_choice){inner, number, selector, gate, multiplexer};
}

static __always_inline __u32 flags_after_tests(const struct pfx_rule* rule,
                                               const struct pt_regs* regs, __u32 gate) {
  const bool is_dropped = has_tests(rule) && registers_drop_call(regs, gate, rule->first_test);
  return is_dropped ? rule->flags & ~PFX_RULE_SELECTED : rule->flags;
}

static __always_inline struct call_choice choose(const struct task_struct* task,
                                                 const struct pt_regs* regs, __u32 number) {
  const __u32 gate = gate_in(task, regs, number);
  const struct pfx_rule* rule = rule_at(gate, pfx_slot(gate, number));
  if (multiplexer_of(rule)) return choose_subcall(rule, regs, number, gate);
  const __u32 flags = flags_after_tests(rule, regs, gate);
  struct call_choice choice = {*rule, number, 0, gate, 0};
  choice.rule.flags = flags;
  return choice;
}

// As choose() would give them, but without a copy of the rule.
static __always_inline __u32 flags_of(const struct task_struct* task, const struct pt_regs* regs,
                                      __u32 number) {
  const __u32 gate = gate_in(task, regs, number);
  const struct pfx_rule* rule = rule_at(gate, pfx_slot(gate, number));
  return multiplexer_of(rule) ? choose_subcall(rule, regs, number, gate).rule.flags
                              : flags_after_tests(rule, regs, gate);
}

static __always_inline void unpack_arguments(struct thread_state* state,
                                             const struct call_choice* choice,
                                             struct task_struct* other) {
  __u64* args = state->call.args;
  if (choice->multiplexer == PFX_RULE_IPC) {
    for (int i = 0; i < 5; i++) args[i] = args[i + 1];
    args[5] = 0;
    return;
  }
  __u32 packed[8] = {};
  if (read_user(packed, (choice->rule.packed_arguments & 7) * 4UL, args[1], other)) {
    state->call.subcall = 0;  // shown as the socketcall that it is
    state->rule.entry_plan = state->rule.exit_plan = 0;
    return;
  }
  for (int i = 0; i < 6; i++) args[i] = packed[i];
}
