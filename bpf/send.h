/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Sending records to user space, through the lanes of pfx/capture/lanes.h.
#pragma once

#include "state.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct pfx_chunk);
} chunks SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, __u64);
} free_chunks SEC(".maps");

// An array cannot wake its reader, so a word is sent here to do that.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} doorbell SEC(".maps");

enum urgency {
  ORDINARY,
  VITAL,   // may use the reserved chunks
  PROMPT,  // and wakes the reader
};

#define NO_ROOM (~0ULL)
enum { LARGEST_RECORD = 25 << 10, WORDS_COPIED_INLINE = 24 };

static __always_inline void wake_reader(void) {
  __u64 word = 0;
  bpf_ringbuf_output(&doorbell, &word, sizeof word, BPF_RB_FORCE_WAKEUP);
}

static __always_inline __u64 own_lane(void) {
  __u64 lane = bpf_get_current_task_btf()->thread_info.cpu;
  if (settings.pool.lanes_are_shared) lane %= settings.pool.lanes;
  KEEP(lane);
  return lane % PFX_MAX_LANES;
}

// Makes a lane that has been reusing one stamp read the clock again. Call it after this record's
// stamp was read. Otherwise that lane's new stamp could be the earlier of the two, and a record
// that this one causes there would be sorted before it.
static __always_inline void end_other_solo(__u64 lane) {
  const __u64 solo = READ_ONCE(pool.solo);
  if (solo && solo % PFX_MAX_LANES != lane) __sync_lock_test_and_set(&pool.solo, 0);
}

// Stores a stamp or a jump, after all that was stored before it.
static __always_inline void publish_word(__u64* word, __u64 value) {
#ifdef __TARGET_ARCH_x86
  asm volatile("" ::: "memory");
  *(volatile __u64*)word = value;
#else
  value = __sync_lock_test_and_set(word, value);
  KEEP(value);
#endif
}

// The word at a cursor, which the verifier can see to be followed by `most` bytes and a jump.
static __always_inline __u64* word_at(__u64 cursor, __u64 most) {
  const __u32 number = cursor >> 32;
  void* chunk = bpf_map_lookup_elem(&chunks, &number);
  __u64 offset = cursor & (PFX_CHUNK_BYTES - PFX_STAMP_BYTES);
  KEEP(offset);
  return chunk && offset <= PFX_CHUNK_BYTES - PFX_STAMP_BYTES - most ? chunk + offset : 0;
}

static __always_inline __u64 free_chunk_count(__u64 taken) { return READ_ONCE(pool.freed) - taken; }

// Returns a cursor at the start of a free chunk, or NO_ROOM. The chunk is the caller's only if
// `got` is set; otherwise another CPU was faster.
static __always_inline __u64 take_chunk(enum urgency urgency, bool* got) {
  const __u64 taken = READ_ONCE(pool.taken);
  // An atomic read, so that the queue's entry is read after it on CPUs that reorder loads.
  const __u64 left = __sync_fetch_and_or(&pool.freed, 0) - taken;
  const bool is_reserved = left <= settings.pool.reserved_chunks;
  const __u32 place = taken % settings.pool.chunks;
  const __u64* entry = bpf_map_lookup_elem(&free_chunks, &place);
  if (!entry || !left || (is_reserved && urgency == ORDINARY)) return NO_ROOM;
  const __u64 number = READ_ONCE(*entry);
  *got = __sync_val_compare_and_swap(&pool.taken, taken, taken + 1) == taken;
  if (*got && left == settings.pool.wake_level) wake_reader();
  return number << 32 | (is_reserved ? PFX_CURSOR_RESERVED : 0);
}

// Moves the lane on to a new chunk, with `bytes` claimed at its start. Returns that cursor.
static __always_inline __u64 claim_in_new_chunk(__u64 lane, __u64 bytes, __u32 urgency) {
  __u64 start = NO_ROOM;
  bool got = false;
  // Linux 6.1 loses track of a 32-bit counter that is kept on the stack.
  for (__u64 attempt = 0; attempt < 8 && !got; attempt++) {
    start = take_chunk(urgency, &got);
    if (start == NO_ROOM) break;
  }
  __u64* chunk = got ? word_at(start, PFX_CHUNK_BYTES - PFX_STAMP_BYTES) : 0;
  if (!chunk) return NO_ROOM;
  // BPF has no memset, but a read that fails zeroes its destination. That also brings the chunk
  // into this CPU's cache, so that the records which follow wait for no memory.
  bpf_probe_read_kernel(chunk, PFX_CHUNK_BYTES, 0);
  // If another writer has moved the lane on meanwhile, this merely ends its chunk early.
  const __u64 end =
      __sync_lock_test_and_set(&pool.lanes[lane % PFX_MAX_LANES].cursor, start + bytes);
  __u64* jump = word_at(end, 0);
  if (jump) publish_word(jump, PFX_JUMP | start >> 32);
  return start;
}

// Claims room in this CPU's lane for a stamp and a record of `length` bytes, which may start no
// later than `last_start`. Returns the cursor of that room, or NO_ROOM.
__noinline __u64 claim(__u64 length, __u32 last_start, __u32 urgency) {
  const __u64 lane = own_lane();
  __u64* shared = &pool.lanes[lane].cursor;
  end_other_solo(lane);
  for (__u64 attempt = 0; attempt < 4; attempt++) {
    const __u64 cursor = READ_ONCE(*shared);
    __u64 start = cursor;
    if (cursor & PFX_CURSOR_RESERVED) {
      const bool has_recovered =
          free_chunk_count(READ_ONCE(pool.taken)) > settings.pool.reserved_chunks;
      if (has_recovered) start -= PFX_CURSOR_RESERVED;
      if (!has_recovered && urgency == ORDINARY) return NO_ROOM;
    }
    const __u32 offset = cursor % PFX_CURSOR_RESERVED;
    if (offset > last_start || (offset > settings.pool.last_start && urgency == ORDINARY)) break;
    if (__sync_val_compare_and_swap(shared, cursor, start + PFX_STAMP_BYTES + length) == cursor)
      return start;
  }
  return claim_in_new_chunk(lane, PFX_STAMP_BYTES + length, urgency);
}

// Room for a record of `length` bytes, where `most` is a constant that bounds it. The caller must
// fill it and publish it, since the reader waits for it. Null if there is no room.
static __always_inline void* reserve(__u64 length, __u64 most, enum urgency urgency) {
  const __u64 cursor = claim(length, PFX_CHUNK_BYTES - 2 * PFX_STAMP_BYTES - most, urgency);
  __u64* stamp = cursor == NO_ROOM ? 0 : word_at(cursor, most);
  return stamp ? stamp + 1 : 0;
}

// `stamp` is the time, read before reserve().
static __always_inline void publish(void* record, __u64 stamp) {
  publish_word((__u64*)record - 1, stamp);
}

static __always_inline bool send_up_to(void* record, __u64 length, __u64 most,
                                       enum urgency urgency) {
  // Or the compiler drops this test as needless, and older verifiers miss the bound.
  KEEP(length);
  if (length > most) return false;
  const __u64 stamp = bpf_ktime_get_ns();
  void* room = reserve(length, most, urgency);
  if (!room) return false;
  bpf_probe_read_kernel(room, length, record);
  publish(room, stamp);
  if (urgency == PROMPT) wake_reader();
  return true;
}

// `length` is a multiple of 8, and the same as in the record's header.
static __always_inline bool send(void* record, __u64 length, enum urgency urgency) {
  return length <= PFX_SMALL_RECORD_BYTES
             ? send_up_to(record, length, PFX_SMALL_RECORD_BYTES, urgency)
             : send_up_to(record, length, LARGEST_RECORD, urgency);
}

static __always_inline bool send_event(struct pfx_header* header, __u8 type, __u32 length,
                                       enum urgency urgency) {
  header->type = type;
  header->length = length;
  if (send(header, length, urgency)) return true;
  count(&status.lost_events);
  return false;
}

_Static_assert(sizeof(struct pfx_call) + ITEMS_BYTES <= PFX_SMALL_RECORD_BYTES, "a call is small");

// Sends the thread's call with the items gathered so far.
static __always_inline bool send_call(struct thread_state* state, __u8 type, enum urgency urgency) {
  __u64 used = state->items_used;
  KEEP(used);
  if (used > ITEMS_BYTES) return false;
  state->call.header.type = type;
  state->call.header.length = sizeof state->call + used;
  return send_up_to(&state->call, sizeof state->call + used, PFX_SMALL_RECORD_BYTES, urgency);
}

// A stamp for a call that has just ended. It reads the clock only if it must.
static __always_inline __u64 stamp_of_ended_call(const struct pfx_call* call, __u64 lane) {
  if (settings.exact_times) return call->header.time_ns;
  struct pfx_lane* own = &pool.lanes[lane];
  const __u64 solo = READ_ONCE(pool.solo);
  if (solo && solo == READ_ONCE(own->solo)) return READ_ONCE(own->stamp);
  const __u64 now_ns = bpf_ktime_get_ns();
  if (solo && solo % PFX_MAX_LANES == lane) {
    *(volatile __u64*)&own->stamp = now_ns;
    *(volatile __u64*)&own->solo = solo;
  }
  return now_ns;
}

// As send_call, in the hook that has just read the time in the record's header. Nearly every record
// takes this path, so it calls no function unless the chunk is full or the items are long.
static __always_inline bool send_timed_call(struct thread_state* state, __u8 type,
                                            enum urgency urgency) {
  __u64 used = state->items_used;
  KEEP(used);
  if (used > ITEMS_BYTES) return false;
  const __u64 length = sizeof state->call + used;
  state->call.header.type = type;
  state->call.header.length = length;
  if (copies_socket_data()) state->call.loss_mark = settings.first_loss_mark + status.lost_calls;

  const __u64 lane = own_lane();
  const __u64 stamp = stamp_of_ended_call(&state->call, lane);
  end_other_solo(lane);
  __u64* shared = &pool.lanes[lane].cursor;
  __u64 cursor = READ_ONCE(*shared);
  if ((__u32)cursor > settings.pool.last_start ||
      __sync_val_compare_and_swap(shared, cursor, cursor + PFX_STAMP_BYTES + length) != cursor) {
    cursor = claim(length, PFX_LAST_SMALL_START, urgency);
  }
  __u64* to = word_at(cursor, PFX_SMALL_RECORD_BYTES);
  if (!to) return false;

  *(struct pfx_call*)(to + 1) = state->call;
  volatile __u64* items = (void*)(to + 1) + sizeof state->call;
  __u64 words = used / 8;
  KEEP(words);
  if (words > WORDS_COPIED_INLINE) {
    bpf_probe_read_kernel((void*)items, used, state->items);
  } else {
    for (__u64 word = 0; word < words; word++) items[word] = ((const __u64*)state->items)[word];
  }
  publish_word(to, stamp);
  return true;
}
