/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The table by which the dynamic loader finds an exported symbol, for BPF and user space alike.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

// Followed by the filter's words, the buckets, and for each symbol from the first on its hash. A
// bucket holds the index of its first symbol, and the last of its hashes is odd.
struct pfx_gnu_hash {
  __u32 buckets;
  __u32 first_symbol;
  __u32 filter_words;
  __u32 filter_shift;
};

enum { PFX_LONGEST_HASH_CHAIN = 64 };

// Both are offsets from the table's start, in a 64-bit file.
static inline __u64 pfx_bucket_offset(const struct pfx_gnu_hash* table, __u32 bucket) {
  return sizeof *table + table->filter_words * 8ULL + bucket * 4ULL;
}

static inline __u64 pfx_hash_offset(const struct pfx_gnu_hash* table, __u32 symbol) {
  return pfx_bucket_offset(table, table->buckets) + (symbol - table->first_symbol) * 4ULL;
}
