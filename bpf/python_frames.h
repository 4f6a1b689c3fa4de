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

#define FIRST_FACTOR 0x9e3779b97f4a7c15ULL

struct code_part {
  __u64 address;
  __u64 size;
  __u64 hash;
};

struct python_thread {
  __u64 process;  // as pfx_python_value() gives it
  __u64 life;     // differs for each process and exec
  __u64 misses;   // the searches in a row that found no frame
  struct pfx_python_walk walk;
  struct pfx_python_step step;
  __u64 steps;

  // The code object of the last frame.
  __u64 fingerprint;
  struct code_part parts[CODE_PARTS];
  __u64 unsent_part, sent_bytes;
};

_Static_assert(sizeof(struct python_thread) < 3840, "with its head, it must fit in 4 KiB");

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
  part->size = part->hash = 0;
  const __u8* fields = index == LINES_PART
                           ? pfx_python_object(walk, PFX_PYTHON_LINE_TABLES, part->address)
                           : pfx_python_object(walk, PFX_PYTHON_STRINGS, part->address);
  if (!fields) return 0;
  const __u64 length = pfx_python_field(fields, layout->length_at);
  const __u32 state = pfx_python_int(fields, layout->state_at);
  __u64 size = index == LINES_PART ? layout->bytes_data_at + length
                                   : pfx_python_text_at(layout, state) +
                                         length * pfx_python_text_width(layout, state);
  if (size > LARGEST_CODE_PART) size = LARGEST_CODE_PART;
  part->size = size;

  // Python's own hash follows the length, and is -1 until something has needed it.
  __u64 hash = pfx_python_field(fields, layout->length_at + 8);
  if (hash == ~0ULL) {
    __u64 factor = FIRST_FACTOR;
    for (__u64 at = layout->state_at; at < PFX_PYTHON_OBJECT_BYTES && at < size; at += 8) {
      const __u64 word = pfx_python_field(fields, at);
      hash += (word ^ word >> 32) * factor;
      factor *= FIRST_FACTOR;
    }
  }
  part->hash = pfx_hash_step(hash, size);
  return 0;
}

static __always_inline __u64* sent_code_slot(struct pfx_python_tables* tables, __u64 fingerprint) {
  return &tables->sent_codes[fingerprint % PFX_PYTHON_CODES];
}

// Returns whether user space has been sent the code object that has this hash.
static __always_inline bool take_fingerprint(struct python_thread* thread, __u64 hash) {
  thread->fingerprint = hash |= 1ULL << 63;  // unlike any mark
  struct pfx_python_tables* tables = shared_python_tables();
  return !tables || *sent_code_slot(tables, hash) == hash ||
         *sent_code_slot(tables, hash ^ 1) == hash;
}

// A freed code object's address is soon another's, and so are those of its strings. From 3.12 a
// process numbers its code objects. Before that, the fingerprint must cover what the strings hold.
static __always_inline bool take_code_object(struct python_thread* thread, __u64 address) {
  struct pfx_python_walk* walk = &thread->walk;
  const struct pfx_python_layout* layout = &walk->layout;
  struct code_part* parts = thread->parts;
  const __u8* fields = pfx_python_object(walk, PFX_PYTHON_CODES_AND_THREADS, address);
  if (!fields) return false;
  parts[CODE_PART] = (struct code_part){address, layout->code_bytes};
  const __u64 file = pfx_python_field(fields, layout->file_at);
  const __u64 name = pfx_python_field(fields, layout->name_at);
  const __u64 lines = pfx_python_field(fields, layout->lines_at);
  const __u64 serial = layout->serial_at ? pfx_python_int(fields, layout->serial_at) : 0;
  __u64 hash = pfx_hash_step(address, pfx_python_int(fields, layout->first_line_at));
  if (serial) {
    hash = pfx_hash_step(pfx_hash_step(hash ^ name, thread->life ^ file), serial ^ lines << 16);
    if (take_fingerprint(thread, hash)) return true;
  }

  if (parts[FILE_PART].address != file) {
    parts[FILE_PART].address = file;
    measure_code_part(thread, FILE_PART);
  }
  parts[NAME_PART].address = name;
  parts[LINES_PART].address = lines;
  measure_code_part(thread, NAME_PART);
  measure_code_part(thread, LINES_PART);
  if (!serial) {
    for (int index = NAME_PART; index < CODE_PARTS; index++)
      hash = pfx_hash_step(hash ^ parts[index].address, parts[index].hash);
  }
  if (!take_fingerprint(thread, hash)) thread->unsent_part = thread->sent_bytes = 0;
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
static __always_inline void store_python_step(struct thread_state* state,
                                              struct python_thread* thread) {
  const __u64 place = thread->steps % STEPS_IN_ITEM;
  struct pfx_item* item =
      place ? current_item(state) : open_item(state, PFX_ITEM_PYTHON_FRAMES, thread->steps, false);
  ((struct pfx_python_step*)(item + 1))[place] = thread->step;
  if (++thread->steps % STEPS_IN_ITEM == 0) close_item(state, item, CHUNK_BYTES);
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
  if (!thread || !copies_stacks()) return 0;
  struct pfx_python_tables* tables = shared_python_tables();
  if (!tables) return 0;
  struct pfx_python_walk* walk = &thread->walk;
  if (thread->process != process) {
    thread->process = process;
    thread->misses = walk->own_thread = 0;
    walk->layout = tables->layouts[(process >> 56) % PFX_PYTHON_LAYOUTS];
  }
  thread->step = (struct pfx_python_step){PFX_PYTHON_START, process};
  thread->steps = thread->parts[CODE_PART].address = thread->parts[FILE_PART].address = 0;
  thread->unsent_part = CODE_PARTS;
  for (int kind = 0; kind < PFX_PYTHON_WINDOWS; kind++) walk->windows[kind].start = 0;
  const struct task_struct* task = bpf_get_current_task_btf();
  thread->life =
      pfx_hash_step(task->group_leader->start_time, task->self_exec_id << 32 | task->tgid);
  describe_sleeper(&walk->own, task);
  if (walk->own_thread && pfx_python_try_thread(walk, walk->own_thread)) return 0;
  pfx_python_begin_search(walk, pfx_python_runtime(process));
  const bool is_full = thread->misses < FULL_SEARCHES || !(thread->misses % CALLS_TO_A_FULL_SEARCH);
  return is_full ? PFX_PYTHON_SEARCH_STEPS : SHORT_SEARCH_STEPS;
}

__noinline int capture_python_frames(struct thread_state* state, __u64 process) {
  if (!state || !copies_stacks() || state->dropped) return 0;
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
