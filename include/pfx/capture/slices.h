/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What one slice of a call's work is charged to its budget (bpf/budget.h).
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum { PFX_LONGEST_SLICE_NS = 250000, PFX_LONGEST_PATH_STEP_NS = 550 };

// A slice that seems longer than its work can take was held up by an interrupt or a hypervisor.
// That time is not the tracer's, and must not cut an ordinary call short.
static inline __u64 pfx_slice_charge(__u64 elapsed_ns, __u64 path_steps) {
  const __u64 longest_ns = PFX_LONGEST_SLICE_NS + path_steps * PFX_LONGEST_PATH_STEP_NS;
  return elapsed_ns < longest_ns ? elapsed_ns : longest_ns;
}
