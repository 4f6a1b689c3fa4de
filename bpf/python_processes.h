/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Which processes run Python, and which version (pfx/records/python.h).
//
// A script may have ended before user space has looked at its files. So BPF itself finds the
// interpreter in a program that starts during the trace, and user space checks that later.
#pragma once

#include "exports.h"
#include "pfx/records/python.h"
#include "runtime_table.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct pfx_python_tables);
} python_tables SEC(".maps");

static __always_inline struct pfx_python_tables* shared_python_tables(void) {
  const __u32 only = 0;
  return bpf_map_lookup_elem(&python_tables, &only);
}

__noinline int is_python_library(__u64 file) {
  if (!copies_stacks()) return false;
  const char prefix[8] = {'l', 'i', 'b', 'p', 'y', 't', 'h', 'o'};
  __u64 start = 0;
  bpf_probe_read_kernel(&start, sizeof start,
                        BPF_CORE_READ((const struct file*)file, f_path.dentry, d_name.name));
  return start == *(const __u64*)prefix;
}

// For the file whose first page is at `start`. Returns false if it is too early to tell.
__noinline int look_for_python(__u64 start) {
  if (!copies_stacks()) return true;
  struct pfx_python_tables* tables = shared_python_tables();
  if (!tables || !tables->runtime_symbol) return true;
  struct exports exports = {};
  const __u64 runtime =
      open_exports(&exports, start) ? address_of_export(&exports, tables->runtime_symbol) : 0;
  for (__u64 index = 0; runtime && index < PFX_PYTHON_LAYOUTS; index++) {
    const struct pfx_python_layout* layout = &tables->layouts[index];
    if (!layout->version) break;
    if (!find_export(&exports, layout->markers[0]) || !find_export(&exports, layout->markers[1]))
      continue;
    if (!exports.met_missing_page) note_own_runtime(pfx_python_value(index, runtime));
    break;
  }
  return !exports.met_missing_page;
}
