/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Reading the kernel's structs through a plain address.
//
// BPF_CORE_READ costs a helper call for each field. From Linux 6.2, bpf_rdonly_cast gives an
// address a type, and the field is then an ordinary load that yields 0 if it faults. The verifier
// keeps whichever of the two the settings choose.
#pragma once

#include "pfx/capture/kernel_functions.h"
#include "state.h"

KERNEL_FUNCTION(void*, rdonly_cast, const void* address, __u32 type_id);
// From Linux 6.2 as well. The id is one of the initial pid namespace.
KERNEL_FUNCTION(struct task_struct*, task_from_pid, int id);
KERNEL_FUNCTION(void, task_release, struct task_struct* task);

#define TYPED(type, address) \
  ((const struct type*)rdonly_cast((const void*)(address), settings.type_ids.type))

// `field` of the `struct type` at `address`. The result cannot be passed to a global function.
#define FIELD(type, address, field)                                                      \
  ({                                                                                     \
    const struct type* holder = (const void*)(address);                                  \
    settings.reads_directly ? TYPED(type, holder)->field : BPF_CORE_READ(holder, field); \
  })

// Any struct that begins with a 64-bit integer would do for this.
static __always_inline __u64 direct_word(const void* address) {
  return *(const volatile __u64*)TYPED(timespec64, address);
}

static __always_inline __u64 kernel_word(const void* address) {
  if (settings.reads_directly) return direct_word(address);
  __u64 word = 0;
  bpf_probe_read_kernel(&word, sizeof word, address);
  return word;
}
