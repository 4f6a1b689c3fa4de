/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The way from _PyRuntime to a thread's frames, one step at a time, for BPF and user space alike.
// Whoever takes the steps bounds their number, since the lists may have cycles.
#pragma once

#include "pfx/records/code.h"
#include "pfx/records/python.h"

enum { PFX_PYTHON_SEARCH_STEPS = 16384, PFX_PYTHON_FRAME_STEPS = 16384 };

// A read costs much the same whatever its size, and objects of one kind often lie side by side. So
// each kind is read with its neighbours, which are kept until the walk ends.
enum pfx_python_kind {
  PFX_PYTHON_FRAMES,
  PFX_PYTHON_CODES_AND_THREADS,
  PFX_PYTHON_STRINGS,
  PFX_PYTHON_LINE_TABLES,
  PFX_PYTHON_WINDOWS,
};
enum { PFX_PYTHON_WINDOW_BYTES = 512, PFX_PYTHON_OBJECT_BYTES = 256 };

struct pfx_python_window {
  __u64 start;
  __u8 bytes[PFX_PYTHON_WINDOW_BYTES + PFX_PYTHON_OBJECT_BYTES];
};

struct pfx_python_walk {
  struct pfx_python_layout layout;
  struct pfx_sleeper own;  // how the thread is recognised
  void* reader;            // for pfx_python_read()

  // The search for the thread's state.
  __u64 next_interpreter_at, threads_at;
  __u64 interpreter, thread;  // the next to look at
  __u64 own_thread;

  __u64 frame;  // the next
  __u64 c_frame, outer_c_frame, outer_frame;
  struct pfx_python_window windows[PFX_PYTHON_WINDOWS];
};

// Whoever includes this defines it. Returns whether all of it could be read.
static inline int pfx_python_read(struct pfx_python_walk* walk, void* to, __u64 size,
                                  __u64 address);

static inline __u64 pfx_python_pointer(struct pfx_python_walk* walk, __u64 address) {
  __u64 word = 0;
  return pfx_python_read(walk, &word, sizeof word, address) ? word : 0;
}

// The first bytes of an object, valid until the next of its kind. Null if they cannot be read.
static inline const __u8* pfx_python_object(struct pfx_python_walk* walk, enum pfx_python_kind kind,
                                            __u64 address) {
  struct pfx_python_window* window = &walk->windows[kind];
  const __u64 skip = address & (PFX_PYTHON_WINDOW_BYTES - 8), start = address - skip;
  if (start != window->start) {
    const int is_read =
        address % 8 == 0 && (pfx_python_read(walk, window->bytes, sizeof window->bytes, start) ||
                             pfx_python_read(walk, window->bytes, PFX_PYTHON_WINDOW_BYTES, start));
    window->start = is_read ? start : 0;
  }
  return window->start ? &window->bytes[skip] : 0;  // NOLINT(modernize-use-nullptr): this is C too
}

static inline __u64 pfx_python_field(const __u8* object, __u8 offset) {
  return *(const __u64*)&object[offset & ~7U];
}

static inline __s32 pfx_python_int(const __u8* object, __u8 offset) {
  return *(const __s32*)&object[offset & ~3U];
}

// A pthread_t points to the C library's own struct, which is smaller than a page. The thread
// pointer lies at one of its ends, and glibc keeps the word that an exit clears in it.
static inline int pfx_python_is_own_id(const struct pfx_python_walk* walk, __u64 id) {
  return id && (walk->own.thread_pointer - id < 4096 || walk->own.exit_word - id < 4096);
}

static inline void pfx_python_enter_c_frame(struct pfx_python_walk* walk, __u64 c_frame) {
  const struct pfx_python_layout* layout = &walk->layout;
  walk->c_frame = c_frame;
  if (!c_frame) return;
  walk->outer_c_frame = pfx_python_pointer(walk, c_frame + layout->outer_c_frame_at);
  walk->outer_frame = walk->outer_c_frame
                          ? pfx_python_pointer(walk, walk->outer_c_frame + layout->c_frame_frame_at)
                          : 0;
}

// Returns whether that is the thread's state, and has frames. A thread can have others without.
static inline int pfx_python_try_thread(struct pfx_python_walk* walk, __u64 thread) {
  const struct pfx_python_layout* layout = &walk->layout;
  walk->thread = walk->frame = walk->c_frame = 0;
  const __u8* fields = pfx_python_object(walk, PFX_PYTHON_CODES_AND_THREADS, thread);
  if (!fields) return 0;
  walk->thread = pfx_python_field(fields, layout->next_thread_at);
  if (!pfx_python_is_own_id(walk, pfx_python_field(fields, layout->thread_id_at))) return 0;
  walk->own_thread = thread;
  const __u64 top = pfx_python_field(fields, layout->frame_at);
  walk->frame =
      layout->has_c_frame && top ? pfx_python_pointer(walk, top + layout->c_frame_frame_at) : top;
  if (walk->frame && layout->outer_c_frame_at) pfx_python_enter_c_frame(walk, top);
  return walk->frame != 0;
}

static inline __u64 pfx_python_offset(struct pfx_python_walk* walk, __u64 runtime, __u64 fact) {
  return walk->layout.version_at ? pfx_python_pointer(walk, runtime + fact) : fact;
}

static inline void pfx_python_begin_search(struct pfx_python_walk* walk, __u64 runtime) {
  const struct pfx_python_layout* layout = &walk->layout;
  walk->interpreter = walk->thread = walk->frame = walk->c_frame = 0;
  if (layout->version_at &&
      pfx_python_pointer(walk, runtime + layout->version_at) >> 16 != layout->version) {
    return;
  }
  walk->next_interpreter_at = pfx_python_offset(walk, runtime, layout->next_interpreter_at);
  walk->threads_at = pfx_python_offset(walk, runtime, layout->threads_at);
  walk->interpreter =
      pfx_python_pointer(walk, runtime + pfx_python_offset(walk, runtime, layout->interpreters_at));
}

// Returns whether the search goes on. If it has found the thread, `frame` is set.
static inline int pfx_python_search(struct pfx_python_walk* walk) {
  if (walk->thread) return !pfx_python_try_thread(walk, walk->thread);
  if (!walk->interpreter) return 0;
  walk->thread = pfx_python_pointer(walk, walk->interpreter + walk->threads_at);
  walk->interpreter = pfx_python_pointer(walk, walk->interpreter + walk->next_interpreter_at);
  return 1;
}

// Takes the next frame or mark. Its `code` is the object's address. Returns 0 if it cannot be read.
static inline int pfx_python_next(struct pfx_python_walk* walk, struct pfx_python_step* step) {
  const struct pfx_python_layout* layout = &walk->layout;
  const __u64 frame = walk->frame;
  if (walk->c_frame && (!frame || frame == walk->outer_frame)) {
    step->code = PFX_PYTHON_NATIVE;
    step->value = walk->c_frame;
    pfx_python_enter_c_frame(walk, frame ? walk->outer_c_frame : 0);
    return 1;
  }
  step->code = frame ? PFX_PYTHON_NATIVE : PFX_PYTHON_END;
  step->value = frame;
  if (!frame) return 1;
  const __u8* fields = pfx_python_object(walk, PFX_PYTHON_FRAMES, frame);
  if (!fields) return 0;
  walk->frame = pfx_python_field(fields, layout->caller_at);
  // From 3.12, each run of the interpreter begins with a frame that lies on the native stack.
  if (layout->owner_at && fields[layout->owner_at] >= layout->first_native_owner) return 1;

  const __u64 code = step->code =
      pfx_python_field(fields, layout->code_at) & ~7ULL;  // 3.14 tags it
  if (layout->instruction_scale) {
    step->value = (__s64)pfx_python_int(fields, layout->instruction_at) * layout->instruction_scale;
    return code >= PFX_PYTHON_MARKS;
  }
  __u64 bytecode = code + layout->bytecode_at;
  const __u32 copy = layout->copy_index_at ? pfx_python_int(fields, layout->copy_index_at) : 0;
  if (copy) {
    const __u64 copies = pfx_python_pointer(walk, code + layout->copies_at);
    bytecode = pfx_python_pointer(walk, copies + layout->first_copy_at + copy * 8ULL);
  }
  step->value = pfx_python_field(fields, layout->instruction_at) - bytecode;
  return code >= PFX_PYTHON_MARKS;
}
