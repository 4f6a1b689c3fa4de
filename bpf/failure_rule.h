/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which arguments of a call matter to --report failures.
#pragma once

#include "pfx/capture/failure_rules.h"
#include "state.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct pfx_failure_rules);
} failure_rules SEC(".maps");

static __always_inline const struct pfx_failure_rules* all_failure_rules(void) {
  const __u32 only = 0;
  return bpf_map_lookup_elem(&failure_rules, &only);
}

static __always_inline struct pfx_failure_rule failure_rule_of(__u64 gate, __u32 number) {
  const struct pfx_failure_rules* all = all_failure_rules();
  __u64 place = gate * PFX_SLOTS + pfx_slot(gate, number);
  KEEP(place);
  if (!all || place >= PFX_GATES * PFX_SLOTS) return (struct pfx_failure_rule){};
  return ((const struct pfx_failure_rule*)all->by_slot)[place];
}
