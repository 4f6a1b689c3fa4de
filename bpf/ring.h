/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Sending records to user space.
#pragma once

#include "state.h"

// Separate maps, because filling a map of maps waits for an RCU grace period at start-up.
struct ring {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring0 SEC(".maps"), ring1 SEC(".maps"), ring2 SEC(".maps"), ring3 SEC(".maps"),
    ring4 SEC(".maps"), ring5 SEC(".maps"), ring6 SEC(".maps"), ring7 SEC(".maps");

static __always_inline void* ring_of_this_cpu(void) {
  if (settings.rings == 1) return &ring0;
  switch (bpf_get_smp_processor_id() % settings.rings) {
    case 0:
      return &ring0;
    case 1:
      return &ring1;
    case 2:
      return &ring2;
    case 3:
      return &ring3;
    case 4:
      return &ring4;
    case 5:
      return &ring5;
    case 6:
      return &ring6;
    default:
      return &ring7;
  }
}

enum urgency {
  ORDINARY,
  VITAL,   // may use the reserved room
  PROMPT,  // and wakes the reader
};

// Each commit waits for the cache lines under its record, which a large ring has let go cold.
// Reading the next stretch in one go pays that wait once for several records.
static __always_inline void warm_ahead(const struct bpf_ringbuf* ring, __u64 from, __u64 to,
                                       void* scratch) {
  if (from / CHUNK_BYTES == to / CHUNK_BYTES) return;
  const __u64 next = (to / CHUNK_BYTES + 1) * CHUNK_BYTES & (settings.ring_bytes - 1);
  bpf_probe_read_kernel(scratch, CHUNK_BYTES, ring->data + next);
}

// `scratch`, if given, is CHUNK_BYTES that may be overwritten once the record has been sent.
static __always_inline bool send_and_warm(void* record, __u64 length, enum urgency urgency,
                                          void* scratch) {
  void* ring = ring_of_this_cpu();
  // Direct loads: bpf_ringbuf_query would cost a helper call for every record.
  const struct bpf_ringbuf* positions = ((struct bpf_ringbuf_map*)ring)->rb;
  const __u64 consumed = READ_ONCE(positions->consumer_pos);
  const __u64 produced = READ_ONCE(positions->producer_pos);
  const __u64 before = produced - consumed;
  const __u64 after = before + length + 8;
  if (urgency == ORDINARY && after > settings.call_room) return false;
  // Waking the reader for every record would multiply the cost by five.
  const bool wake =
      urgency == PROMPT || (before < settings.wake_level && after >= settings.wake_level);
  if (bpf_ringbuf_output(ring, record, length, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP)) {
    return false;
  }
  if (scratch) warm_ahead(positions, produced, produced + length + 8, scratch);
  return true;
}

static __always_inline bool send(void* record, __u64 length, enum urgency urgency) {
  return send_and_warm(record, length, urgency, 0);
}

static __always_inline bool send_event(struct pfx_header* header, __u8 type, __u32 length,
                                       enum urgency urgency) {
  header->type = type;
  header->length = length;
  if (send(header, length, urgency)) return true;
  count(&status.lost_events);
  return false;
}

// Sends the thread's call with the items gathered so far.
static __always_inline bool send_call(struct thread_state* state, __u8 type, enum urgency urgency) {
  __u64 used = state->items_used;
  KEEP(used);
  if (used > ITEMS_BYTES) return false;
  state->call.header.type = type;
  state->call.header.length = sizeof state->call + used;
  return send_and_warm(&state->call, sizeof state->call + used, urgency,
                       type == PFX_RECORD_CALL ? state->items : 0);
}
