/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Looking a symbol up in a 64-bit program or library of the current process, as its loader does.
//
// Only its hash is compared, and a page that the loader has not yet touched cannot be read.
#pragma once

#include "pfx/records/gnu_hash.h"
#include "state.h"

enum { ELF_CLASS_AT = 4, ELF_CLASS_64 = 2, ELF_SEGMENTS_AT = 32, ELF_SEGMENT_COUNT_AT = 56 };
enum { SEGMENT_BYTES = 56, SEGMENT_ADDRESS_AT = 16, PT_LOAD = 1, PT_DYNAMIC = 2 };
enum { DT_NULL = 0, DT_SYMTAB = 6, DT_GNU_HASH = 0x6ffffef5 };
enum { SYMBOL_BYTES = 24, SYMBOL_SECTION_AT = 6, SYMBOL_VALUE_AT = 8 };
enum { MOST_SEGMENTS = 16, MOST_DYNAMIC_ENTRIES = 96 };

struct exports {
  __u64 bias;
  __u64 hashes;
  __u64 symbols;
  __u64 met_missing_page;  // so a symbol that was not found may still be there
};

// A number of up to 8 bytes.
__noinline __u64 read_from_image(struct exports* exports, __u64 address, __u64 size) {
  __u64 value = 0;
  if (!exports || !copies_stacks() || size > sizeof value) return 0;
  if (bpf_probe_read_user(&value, size, (const void*)address)) exports->met_missing_page = true;
  return value;
}

// The address of the dynamic section of the file whose first page is at `start`; 0 if it has none.
__noinline __u64 find_dynamic_section(struct exports* exports, __u64 start) {
  if (!exports || !copies_stacks()) return 0;
  if (read_from_image(exports, start + ELF_CLASS_AT, 1) != ELF_CLASS_64) return 0;
  __u64 segment = start + read_from_image(exports, start + ELF_SEGMENTS_AT, 8);
  const __u64 count = read_from_image(exports, start + ELF_SEGMENT_COUNT_AT, 2);
  bool has_bias = false;
  for (__u64 index = 0; index < MOST_SEGMENTS && index < count; index++, segment += SEGMENT_BYTES) {
    const __u64 type = read_from_image(exports, segment, 4);
    const __u64 address = read_from_image(exports, segment + SEGMENT_ADDRESS_AT, 8);
    if (type == PT_DYNAMIC) return exports->bias + address;
    if (type != PT_LOAD || has_bias) continue;
    exports->bias = start - address;
    has_bias = true;
  }
  return 0;
}

// Returns whether it has a table to look symbols up in.
__noinline int open_exports(struct exports* exports, __u64 start) {
  if (!exports || !copies_stacks()) return false;
  __u64 entry = find_dynamic_section(exports, start);
  for (__u64 index = 0; entry && index < MOST_DYNAMIC_ENTRIES; index++, entry += 16) {
    const __u64 tag = read_from_image(exports, entry, 8);
    if (tag == DT_NULL) break;
    if (tag == DT_GNU_HASH) exports->hashes = read_from_image(exports, entry + 8, 8);
    if (tag == DT_SYMTAB) exports->symbols = read_from_image(exports, entry + 8, 8);
  }
  if (!exports->hashes || !exports->symbols) return false;
  // glibc adds the bias to these, at some point, and musl never does.
  if (exports->hashes < start) exports->hashes += exports->bias;
  if (exports->symbols < start) exports->symbols += exports->bias;
  return true;
}

// The index of the symbol with this GNU hash; 0 if there is none.
__noinline __u32 find_export(struct exports* exports, __u32 hash) {
  struct pfx_gnu_hash table = {};
  if (!exports || !copies_stacks()) return 0;
  if (bpf_probe_read_user(&table, sizeof table, (const void*)exports->hashes))
    exports->met_missing_page = true;
  if (!table.buckets) return 0;
  const __u32 first = read_from_image(
      exports, exports->hashes + pfx_bucket_offset(&table, hash % table.buckets), 4);
  const __u64 chain = exports->hashes + pfx_hash_offset(&table, first);
  for (__u64 index = 0; first && index < PFX_LONGEST_HASH_CHAIN; index++) {
    const __u32 found = read_from_image(exports, chain + index * 4, 4);
    if ((found ^ hash) <= 1) return first + index;
    if (found & 1 || !found) break;
  }
  return 0;
}

// 0 if the file does not define it.
static __always_inline __u64 address_of_export(struct exports* exports, __u32 hash) {
  const __u64 index = find_export(exports, hash);
  const __u64 symbol = exports->symbols + index * SYMBOL_BYTES;
  if (!index || !read_from_image(exports, symbol + SYMBOL_SECTION_AT, 2)) return 0;
  return exports->bias + read_from_image(exports, symbol + SYMBOL_VALUE_AT, 8);
}
