/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Looks a name up in the kernel's hash table of dentries, as the kernel itself does.
//
// BPF is not told where that table is. But a dentry leads back to its bucket, so two of them give
// the table's place and size. They also prove that the hash here is the kernel's; on a kernel where
// it is not, no name is found and none is said to be missing.
#pragma once

#include "causes.h"
#include "paths.h"
#include "socket_state.h"

#define OFFSET_OF(type, field) bpf_core_field_offset(((struct type*)0)->field)

enum { LONGEST_BUCKET = 1024, MOST_SAMPLED_NAMES = 64, BUCKET_LOCK = 1, SHIFT_MASK = 63 };

// The table's address, with how far a hash is shifted for its index in the low bits; 0 at first.
static __u64 name_table;

struct name_search {
  __u64 folder;  // these three say what is wanted
  __u64 length;
  __u64 name[NAME_BYTES / 8 + 1];  // padded with zeros to the end of a word
  __u64 found;
  __u64 node;
  __u64 sample_node, sample_bucket;  // while the table is being located
  __u32 sample_hash;
  __u32 hash;
  __u64 other_name[NAME_BYTES / 8 + 1];
};

static __always_inline __u64 rotated(__u64 word, int bits) {
  return word << bits | word >> (64 - bits);
}

static __always_inline __u64 salt_of(__u64 folder) {
  if (!bpf_core_field_exists(((struct dentry___7_3*)0)->d_seed)) return folder;
  return WORD_OF(dentry___7_3, folder, d_seed);
}

// The kernel's hash of a name in a folder, on 64-bit hosts.
__noinline int hash_name(struct name_search* search) {
  if (!search || !explains_failures()) return 0;
  const __u64 golden_ratio = 0x61c8864680b583ebULL;
  __u64 x = 0, y = salt_of(search->folder);
  for (__u64 word = 0; word < NAME_BYTES / 8; word++) {
    x ^= search->name[word];
    if (word == READ_ONCE(search->length) / 8) break;
    y ^= x;
    x = rotated(x, 12) + y;
    y = rotated(y, 45) * 9;
  }
  search->hash = (y ^ x * golden_ratio) * golden_ratio >> 32;
  return 0;
}

// Returns its length.
static __always_inline __u64 copy_name_of(__u64 dentry, __u64* to) {
  const void* name = (const void*)WORD_OF(dentry, dentry, d_name.name);
  __u64 length = bpf_probe_read_kernel_str(to, NAME_BYTES, name) - 1;
  KEEP(length);
  __builtin_memset((char*)to + length % NAME_BYTES, 0, 8);
  return length;
}

static __always_inline __u32 hash_of(__u64 dentry) {
  return WORD_OF(dentry___hashed, dentry, d_name.hash);
}

__noinline int has_sought_name(struct name_search* search, __u64 dentry) {
  if (!search || !explains_failures()) return false;
  if (copy_name_of(dentry, search->other_name) != search->length) return false;
  for (__u64 word = 0; word < NAME_BYTES / 8 && word * 8 < READ_ONCE(search->length); word++) {
    if (search->name[word] != search->other_name[word]) return false;
  }
  return true;
}

static long search_bucket(__u32 index, struct name_search** searching) {
  struct name_search* search = *searching;
  search->node = kernel_word((const void*)search->node) & ~(__u64)BUCKET_LOCK;
  if (!search->node) return true;
  const __u64 dentry = search->node - OFFSET_OF(dentry, d_hash);
  if (hash_of(dentry) == search->hash && WORD_OF(dentry, dentry, d_parent) == search->folder &&
      has_sought_name(search, dentry)) {
    search->found = dentry;
  }
  return is_zero(!search->found);
}

// Sets `found`, or clears it if the cache lacks the name. Returns false if it could not tell.
__noinline int find_name(struct name_search* search) {
  const __u64 table = READ_ONCE(name_table);
  if (!search || !explains_failures() || !table) return false;
  hash_name(search);
  search->found = 0;
  search->node = (table & ~(__u64)SHIFT_MASK) + 8ULL * (search->hash >> (table & 31));
  struct name_search* searching = search;
  bpf_loop(LONGEST_BUCKET, search_bucket, &searching, 0);
  return search->found || !search->node;
}

// A node is a pointer to the next and the address of the pointer to itself. A bucket is only the
// first of those, so what follows it does not point back.
static long go_back_to_bucket(__u32 index, struct name_search** searching) {
  struct name_search* search = *searching;
  const __u64 before = WORD_OF(hlist_bl_node, search->node, pprev);
  if (!before || (kernel_word((const void*)before) & ~(__u64)BUCKET_LOCK) != search->node) {
    search->found = index ? search->node : 0;
    return true;
  }
  search->node = before;
  return false;
}

// Sets `found` to the dentry's bucket and `hash` to its hash. Returns false if it is of no use.
__noinline int sample_name(struct name_search* search, __u64 dentry) {
  if (!search || !explains_failures()) return false;
  search->folder = WORD_OF(dentry, dentry, d_parent);
  search->length = copy_name_of(dentry, search->name);
  hash_name(search);
  if (search->hash != hash_of(dentry)) return false;
  search->found = 0;
  search->node = dentry + OFFSET_OF(dentry, d_hash);
  struct name_search* searching = search;
  bpf_loop(LONGEST_BUCKET, go_back_to_bucket, &searching, 0);
  return search->found != 0;
}

// Sets `name_table` if this sample and the one before it agree on a place for the table.
__noinline int compare_samples(struct name_search* search) {
  if (!search || !explains_failures()) return 0;
  const __u64 hash = search->hash, earlier = search->sample_hash;
  // Hashes that are close together would fit several shifts.
  const bool are_apart = (hash > earlier ? hash - earlier : earlier - hash) >> 26;
  for (__u64 shift = 1; shift <= 24 && are_apart && search->sample_bucket; shift++) {
    const __u64 start = search->found - 8 * (hash >> shift);
    if (start == search->sample_bucket - 8 * (earlier >> shift) && !(start & SHIFT_MASK)) {
      name_table = start | shift;
      break;
    }
  }
  search->sample_hash = hash;
  search->sample_bucket = search->found;
  return 0;
}

static __always_inline bool has_newer_lists(void) {
  return bpf_core_field_exists(((struct dentry___6_8*)0)->d_children);
}

static __always_inline __u64 list_of_root(void) {
  return tracer_root_dentry + (has_newer_lists() ? OFFSET_OF(dentry___6_8, d_children)
                                                 : OFFSET_OF(dentry___6_1, d_subdirs));
}

// Both kinds of list begin with a pointer to the next node. One ends in null, and one at its head.
static long sample_root(__u32 index, struct name_search** searching) {
  struct name_search* search = *searching;
  const __u64 node = search->sample_node = kernel_word((const void*)search->sample_node);
  if (!node || node == list_of_root()) return true;
  const __u64 dentry = node - (has_newer_lists() ? OFFSET_OF(dentry___6_8, d_sib)
                                                 : OFFSET_OF(dentry___6_1, d_child));
  if (sample_name(search, dentry)) compare_samples(search);
  return is_zero(!READ_ONCE(name_table));
}

// From the names in the tracer's root folder. It overwrites `search`.
__noinline int locate_name_table(struct name_search* search) {
  if (!search || !explains_failures() || READ_ONCE(name_table)) return 0;
  search->sample_node = list_of_root();
  search->sample_bucket = 0;
  struct name_search* searching = search;
  bpf_loop(MOST_SAMPLED_NAMES, sample_root, &searching, 0);
  return 0;
}
