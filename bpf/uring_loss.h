/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// When an operation's submission was sent and its end finds no room, user space must not take it
// for pending. One pfx_uring_loss record says so for all of a ring's operations so far, so a flood
// does not use up the room that is kept for forks and exits.
#pragma once

#include "send.h"
#include "uring_table.h"

enum { RING_PLACE_BITS = 6 };

// The rings that have sent that record, and no submission since. Two that share a place send more.
static __u64 rings_with_loss[1 << RING_PLACE_BITS];

static __always_inline __u64 place_of_ring(__u64 ring) {
  __u64 place = scramble(ring, GOLDEN_RATIO) >> (32 - RING_PLACE_BITS);
  KEEP(place);
  return place % (1 << RING_PLACE_BITS);
}

static __always_inline __u32 number_of_ring(__u64 ring) {
  return scramble(ring, uring_setup.secret * uring_setup.secret);
}

static __always_inline void note_sent_submission(__u64 ring) {
  __u64* place = &rings_with_loss[place_of_ring(ring)];
  if (READ_ONCE(*place) == ring) *place = 0;
}

__noinline int lose_end_of_operation(__u64 ring) {
  __u64* place = &rings_with_loss[place_of_ring(ring)];
  if (__sync_lock_test_and_set(place, ring) == ring) return 0;
  const __u64 now_ns = bpf_ktime_get_ns();
  struct pfx_uring_loss* loss = reserve(sizeof *loss, sizeof *loss, VITAL);
  if (!loss) {
    *place = 0;
    count(&status.lost_calls);
    return 0;
  }
  loss->header.length = sizeof *loss;
  loss->header.type = PFX_RECORD_URING_LOSS;
  loss->header.time_ns = now_ns;
  loss->ring = number_of_ring(ring);
  publish(loss, now_ns);
  return 0;
}
