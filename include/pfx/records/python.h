/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What BPF and user space tell each other about CPython. None of it reaches a recording.
//
// Python's frames are on the heap, so BPF walks them at the call. It sends a code object's names
// and line table once, and from then on only its fingerprint.
#pragma once

#include "pfx/records/stack_blocks.h"

// Where one version has what the walk reads. An offset of 0 is a field that it lacks, unless it is
// one that every version has.
struct pfx_python_layout {
  __u32 markers[2];  // the GNU hashes of symbols that tell it from the layouts after it
  __u16 version;     // 0x030d is 3.13

  // If `version_at` is set, these three are where _PyRuntime publishes the offsets.
  __u16 interpreters_at, next_interpreter_at, threads_at;
  __u8 version_at;

  // PyThreadState. In 3.11 and 3.12, `frame_at` leads to a _PyCFrame on the native stack.
  __u8 thread_bytes, next_thread_at, thread_id_at, frame_at;
  __u8 has_c_frame, c_frame_frame_at, outer_c_frame_at;

  // A frame. Its instruction is an index with this scale, or else a pointer.
  __u8 frame_bytes, caller_at, code_at, instruction_at, instruction_scale;
  __u8 owner_at, first_native_owner, copy_index_at;

  // PyCodeObject. Without the GIL, a thread may run its own copy of the bytecode.
  __u8 code_bytes, name_at, file_at, lines_at, first_line_at, bytecode_at, first_traceable_at;
  __u8 copies_at, first_copy_at;

  // str and bytes.
  __u8 length_at, state_at, kind_shift, ascii_data_at, compact_data_at, bytes_data_at;
  __u16 compact_mask, ascii_mask;
};

// One step of a walk, in a PYTHON_FRAMES item. The item's address counts the steps before it.
struct pfx_python_step {
  __u64 code;   // a fingerprint, or one of the marks below
  __u64 value;  // for a frame, the offset in bytes of its instruction
};

enum pfx_python_mark {
  PFX_PYTHON_START,   // the value is as in pfx_python_process
  PFX_PYTHON_NATIVE,  // the frames so far are run by the native frame that this address lies in
  PFX_PYTHON_END,     // missing if the walk was cut
  PFX_PYTHON_MARKS,
};

// A RUNTIME_DATA record, followed by `size` bytes of the code object or of what it points to.
struct pfx_python_memory {
  struct pfx_header header;
  __u64 code;  // the fingerprint
  __u64 code_address;
  __u64 address;
  __u64 size;
};

// Both sides write these without a lock, so `check` also tells a torn entry.
struct pfx_python_process {
  __u64 value;  // the index of the layout in the top byte, and below it the address of _PyRuntime
  __u64 check;  // the value XOR the key
};

enum { PFX_PYTHON_LAYOUTS = 16, PFX_PYTHON_PROCESSES = 4096, PFX_PYTHON_CODES = 32768 };

// In both hash tables, an entry is in its own slot or in that slot's odd or even neighbour.
struct pfx_python_tables {
  struct pfx_python_process processes[PFX_PYTHON_PROCESSES];
  __u64 sent_codes[PFX_PYTHON_CODES];
  struct pfx_python_layout layouts[PFX_PYTHON_LAYOUTS];  // the newest first
  __u32 runtime_symbol;                                  // the GNU hash of "_PyRuntime"
  __u32 reserved;
};

// A process goes by where its exec put things. So a fork inherits the entry, an exec leaves it, and
// no hook has to keep the table up.
static inline __u64 pfx_python_key(__u64 start_code, __u64 start_stack) {
  return pfx_hash_step(pfx_hash_step(1, start_code), start_stack);
}

// 0 for a process that is not known to run Python.
static inline __u64 pfx_find_python(const volatile struct pfx_python_tables* tables, __u64 key) {
  for (__u64 choice = 0; choice < 2; choice++) {
    const volatile struct pfx_python_process* slot =
        &tables->processes[(key ^ choice) % PFX_PYTHON_PROCESSES];
    const __u64 value = slot->value;
    if ((slot->check ^ value) == key) return value;
  }
  return 0;
}

// The slot's last entry moves to the neighbour, unless it is the same process's.
static inline void pfx_note_python(volatile struct pfx_python_tables* tables, __u64 key,
                                   __u64 value) {
  volatile struct pfx_python_process* slot = &tables->processes[key % PFX_PYTHON_PROCESSES];
  volatile struct pfx_python_process* other = &tables->processes[(key ^ 1) % PFX_PYTHON_PROCESSES];
  if (slot->value && (slot->check ^ slot->value) != key) {
    other->value = slot->value;
    other->check = slot->check;
  }
  slot->value = value;
  slot->check = value ^ key;
}

static inline __u64 pfx_python_value(__u64 layout, __u64 runtime) { return layout << 56 | runtime; }
static inline __u64 pfx_python_runtime(__u64 value) { return value << 8 >> 8; }

// Where a string's characters begin, and how wide they are. Both are 0 if they lie elsewhere.
static inline __u32 pfx_python_text_at(const struct pfx_python_layout* layout, __u32 state) {
  if (!(state & layout->compact_mask)) return 0;
  return state & layout->ascii_mask ? layout->ascii_data_at : layout->compact_data_at;
}

static inline __u32 pfx_python_text_width(const struct pfx_python_layout* layout, __u32 state) {
  return state & layout->compact_mask ? state >> (layout->kind_shift & 31) & 7 : 0;
}
