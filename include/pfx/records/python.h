/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What BPF and user space tell each other about CPython. None of it reaches a recording.
//
// Python's frames are on the heap, so BPF walks them at the call. It sends a code object's names
// and line table once, and from then on only its fingerprint.
#pragma once

#include "pfx/records/runtime_table.h"

// Where one version has what the walk reads. An offset of 0 is a field that it lacks, unless it is
// one that every version has.
struct pfx_python_layout {
  __u32 markers[2];  // the GNU hashes of symbols that tell it from the layouts after it
  __u16 version;     // 0x030d is 3.13

  // If `version_at` is set, these three are where _PyRuntime publishes the offsets.
  __u16 interpreters_at, next_interpreter_at, threads_at;
  __u8 version_at;

  // PyThreadState. In 3.11 and 3.12, `frame_at` leads to a _PyCFrame on the native stack.
  __u8 next_thread_at, thread_id_at, frame_at;
  __u8 has_c_frame, c_frame_frame_at, outer_c_frame_at;

  // A frame. Its instruction is an index with this scale, or else a pointer.
  __u8 caller_at, code_at, instruction_at, instruction_scale;
  __u8 owner_at, first_native_owner, copy_index_at;

  // PyCodeObject. Without the GIL, a thread may run its own copy of the bytecode.
  __u8 code_bytes, name_at, file_at, lines_at, first_line_at, bytecode_at, first_traceable_at;
  __u8 serial_at, copies_at, first_copy_at;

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
  PFX_PYTHON_START,   // with the pfx_python_value() of its process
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

enum { PFX_PYTHON_LAYOUTS = 16, PFX_PYTHON_CODES = 32768 };

struct pfx_python_tables {
  __u64 sent_codes[PFX_PYTHON_CODES];  // a fingerprint is in its slot, or the odd or even neighbour
  struct pfx_python_layout layouts[PFX_PYTHON_LAYOUTS];  // the newest first
  __u32 runtime_symbol;                                  // the GNU hash of "_PyRuntime"
  __u32 reserved;
};

// A process's value in the table of runtimes: the index of its layout, and where _PyRuntime is.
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
