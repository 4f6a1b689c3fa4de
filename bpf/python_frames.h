/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Adds a thread's Python frames to its stack (pfx/records/python.h).
#pragma once

#include "arch.h"
#include "areas.h"
#include "budget.h"
#include "items.h"
#include "pfx/runtimes/python/walk.h"
#include "python_processes.h"
#include "sleeper.h"

enum { CODE_PART, NAME_PART, FILE_PART, LINES_PART, CODE_PARTS };
enum { LARGEST_CODE_PART = 1 << 20, STEPS_IN_ITEM = CHUNK_BYTES / sizeof(struct pfx_python_step) };
// A thread that keeps having no frames, as one that runs only C, looks at the newest states alone.
enum { FULL_SEARCHES = 16, CALLS_TO_A_FULL_SEARCH = 64, SHORT_SEARCH_STEPS = 16 };

struct code_part {
  __u64 address;
  __u64 size;
  __u64 hash;
};

struct python_thread {
  __u64 process;  // as in pfx_python_process
  __u64 misses;   // the searches in a row that found no frame
  struct pfx_python_walk walk;
  struct pfx_python_step step;
  __u64 steps;

  // The code object of the last frame.
  __u64 fingerprint;
  struct code_part parts[CODE_PARTS];
  __u64 unsent_part, sent_bytes;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct python_thread);
} python_threads SEC(".maps");

static __always_inline int pfx_python_read(struct pfx_python_walk* walk, void* to, __u64 size,
                                           __u64 address) {
  return !bpf_probe_read_user(to, size, (const void*)untagged(address));
}

// Measures a str or bytes object, and hashes its start. One that cannot be read has no size.
__noinline int measure_code_part(struct python_thread* thread, __u64 index) {
  if (!thread || !copies_stacks() || index >= CODE_PARTS) return 0;
  struct pfx_python_walk* walk = &thread->walk;
  const struct pfx_python_layout* layout = &walk->layout;
  struct code_part* part = &thread->parts[index];
  if (!pfx_python_read(walk, walk->object, PFX_PYTHON_OBJECT_BYTES, part->address)) {
    pfx_python_read(walk, walk->object, -part->address % PFX_PYTHON_OBJECT_BYTES, part->address);
  }
  const __u64 length = pfx_python_field(walk, layout->length_at);
  const __u32 state = pfx_python_int(walk, layout->state_at);
  __u64 size = index == LINES_PART ? layout->bytes_data_at + length
                                   : pfx_python_text_at(layout, state) +
                                         length * pfx_python_text_width(layout, state);
  if (size > LARGEST_CODE_PART) size = LARGEST_CODE_PART;
  part->size = size;

  // The count of references, which changes, lies before the length.
  __u64 hash = part->address;
  for (__u64 at = layout->length_at; at < PFX_PYTHON_OBJECT_BYTES && at < size; at += 8) {
    hash = pfx_hash_step(hash, pfx_python_field(walk, at));
  }
  part->hash = hash;
  return 0;
}

static __always_inline __u64* sent_code_slot(struct pfx_python_tables* tables, __u64 fingerprint) {
  return &tables->sent_codes[fingerprint % PFX_PYTHON_CODES];
}

// A freed code object's address is soon another's, and so are those of its strings. So the
// fingerprint covers what the strings hold.
__noinline int take_code_object(struct python_thread* thread, __u64 address) {
  if (!thread || !copies_stacks()) return false;
  struct pfx_python_walk* walk = &thread->walk;
  const struct pfx_python_layout* layout = &walk->layout;
  struct code_part* parts = thread->parts;
  if (!pfx_python_read(walk, walk->object, layout->code_bytes, address)) return false;
  const __u64 file = pfx_python_field(walk, layout->file_at);
  const bool has_same_file = file == parts[FILE_PART].address;
  __u64 hash = pfx_hash_step(address, pfx_python_int(walk, layout->first_line_at));
  parts[CODE_PART] = (struct code_part){address, layout->code_bytes};
  parts[NAME_PART].address = pfx_python_field(walk, layout->name_at);
  parts[FILE_PART].address = file;
  parts[LINES_PART].address = pfx_python_field(walk, layout->lines_at);
  for (int index = NAME_PART; index < CODE_PARTS; index++) {
    if (index != FILE_PART || !has_same_file) measure_code_part(thread, index);
    hash = pfx_hash_step(hash, parts[index].hash);
  }
  thread->fingerprint = hash |= 1ULL << 63;  // unlike any mark

  struct pfx_python_tables* tables = shared_python_tables();
  if (tables && *sent_code_slot(tables, hash) != hash && *sent_code_slot(tables, hash ^ 1) != hash)
    thread->unsent_part = thread->sent_bytes = 0;
  return true;
}

// Sends what lies in the next page of the code object's parts. These are records of their own,
// since the call may yet be dropped, or end after another thread's that has the same code.
__noinline int send_code_piece(struct python_thread* thread) {
  if (!thread || !copies_stacks()) return 0;
  const struct code_part* part = &thread->parts[thread->unsent_part % CODE_PARTS];
  const __u64 address = part->address + thread->sent_bytes;
  __u64 size = SMALLEST_PAGE - address % SMALLEST_PAGE;
  if (size > part->size - thread->sent_bytes) size = part->size - thread->sent_bytes;
  KEEP(size);
  if (size > SMALLEST_PAGE) return 0;

  const __u64 now_ns = bpf_ktime_get_ns();
  const __u32 length = sizeof(struct pfx_python_memory) + ((size + 7) & ~7ULL);
  struct pfx_python_memory* record = reserve(length, sizeof *record + SMALLEST_PAGE, ORDINARY);
  if (!record) {
    thread->unsent_part = CODE_PARTS;
    return 0;
  }
  record->header = (struct pfx_header){length, PFX_RECORD_RUNTIME_DATA, .time_ns = now_ns};
  record->code = thread->fingerprint;
  record->code_address = thread->parts[CODE_PART].address;
  record->address = address;
  record->size = pfx_python_read(&thread->walk, record + 1, size, address) ? size : 0;
  publish(record, now_ns);

  thread->sent_bytes += size;
  if (thread->sent_bytes < part->size) return 0;
  thread->sent_bytes = 0;
  struct pfx_python_tables* tables = shared_python_tables();
  if (++thread->unsent_part < CODE_PARTS || !tables) return 0;
  __u64* slot = sent_code_slot(tables, thread->fingerprint);
  if (*slot) *sent_code_slot(tables, thread->fingerprint ^ 1) = *slot;
  *slot = thread->fingerprint;
  return 0;
}

// The item stays open from one step to the next.
__noinline int store_python_step(struct thread_state* state, struct python_thread* thread) {
  if (!state || !thread || !copies_stacks()) return 0;
  const __u64 place = thread->steps % STEPS_IN_ITEM;
  struct pfx_item* item =
      place ? current_item(state) : open_item(state, PFX_ITEM_PYTHON_FRAMES, thread->steps, false);
  ((struct pfx_python_step*)(item + 1))[place] = thread->step;
  if (++thread->steps % STEPS_IN_ITEM == 0) close_item(state, item, CHUNK_BYTES);
  return 0;
}

// Returns whether the walk goes on.
__noinline int take_python_step(struct python_thread* thread) {
  if (!thread || !copies_stacks()) return false;
  struct pfx_python_step* step = &thread->step;
  if (!pfx_python_next(&thread->walk, step)) return false;
  if (step->code < PFX_PYTHON_MARKS) return true;
  if (step->code != thread->parts[CODE_PART].address && !take_code_object(thread, step->code))
    return false;
  step->code = thread->fingerprint;
  return true;
}

struct python_run {
  struct thread_state* state;
  struct python_thread* thread;
};

static long python_steps(__u32 index, struct python_run* run) {
  struct python_thread* thread = run->thread;
  bool goes_on = may_take_step(run->state, index) && !run->state->dropped;
  if (goes_on && thread->unsent_part < CODE_PARTS) {
    send_code_piece(thread);
  } else if (goes_on && (goes_on = take_python_step(thread))) {
    store_python_step(run->state, thread);
    goes_on = thread->step.code != PFX_PYTHON_END;
  }
  return is_zero(goes_on);
}

__noinline int search_python_threads(struct python_thread* thread) {
  return thread && copies_stacks() && pfx_python_search(&thread->walk);
}

static long python_search_steps(__u32 index, struct python_run* run) {
  return is_zero(may_take_step(run->state, index) && search_python_threads(run->thread));
}

// Returns how many steps the search for the thread's state may take; 0 if that is still known.
__noinline __u32 begin_python_walk(struct python_thread* thread, __u64 process) {
  struct pfx_python_tables* tables = shared_python_tables();
  if (!thread || !tables || !copies_stacks()) return 0;
  struct pfx_python_walk* walk = &thread->walk;
  if (thread->process != process) {
    thread->process = process;
    thread->misses = walk->own_thread = 0;
    walk->layout = tables->layouts[(process >> 56) % PFX_PYTHON_LAYOUTS];
  }
  thread->step = (struct pfx_python_step){PFX_PYTHON_START, process};
  thread->steps = thread->parts[CODE_PART].address = thread->parts[FILE_PART].address = 0;
  thread->unsent_part = CODE_PARTS;
  describe_sleeper(&walk->own, bpf_get_current_task_btf());
  if (walk->own_thread && pfx_python_try_thread(walk, walk->own_thread)) return 0;
  pfx_python_begin_search(walk, pfx_python_runtime(process));
  const bool is_full = thread->misses < FULL_SEARCHES || !(thread->misses % CALLS_TO_A_FULL_SEARCH);
  return is_full ? PFX_PYTHON_SEARCH_STEPS : SHORT_SEARCH_STEPS;
}

__noinline int capture_python_frames(struct thread_state* state) {
  if (!state || !copies_stacks() || state->dropped) return 0;
  const struct pfx_python_tables* tables = shared_python_tables();
  const __u64 process = tables ? pfx_find_python(tables, own_python_key()) : 0;
  if (!process) return 0;
  struct python_thread* thread = bpf_task_storage_get(&python_threads, bpf_get_current_task_btf(),
                                                      0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!thread) return 0;
  struct python_run run = {state, thread};
  const __u32 search_steps = begin_python_walk(thread, process);
  if (search_steps) bpf_loop(search_steps, python_search_steps, &run, 0);
  thread->misses = thread->walk.frame ? 0 : thread->misses + 1;

  store_python_step(state, thread);
  bpf_loop(PFX_PYTHON_FRAME_STEPS, python_steps, &run, 0);
  const __u64 open_steps = thread->steps % STEPS_IN_ITEM;
  if (open_steps) close_item(state, current_item(state), open_steps * sizeof thread->step);
  return 0;
}
