// A small io_uring, on the raw syscalls, so that it builds for every ABI without liburing.
#pragma once

#include <linux/io_uring.h>
#include <stdint.h>
#include <sys/mman.h>

#include "scenario.h"

struct completion {
  uint64_t user_data;
  int res;
  unsigned flags;
};

struct ring {
  int fd;
  struct io_uring_params params;
  char* queues;
  char* entries;
  unsigned tail;
  unsigned unsubmitted;
};

static inline unsigned* ring_word(const struct ring* ring, unsigned offset) {
  return (unsigned*)(ring->queues + offset);
}

static inline size_t entry_bytes(const struct ring* ring) {
  return ring->params.flags & IORING_SETUP_SQE128 ? 128 : 64;
}

static inline uint64_t at(const void* pointer) { return (uintptr_t)pointer; }

static inline struct ring open_ring(unsigned size, unsigned flags) {
  struct ring ring = {.params.flags = flags};
  ring.fd = syscall(SYS_io_uring_setup, size, &ring.params);
  require(ring.fd >= 0, "io_uring_setup");
  const int access = PROT_READ | PROT_WRITE;
  ring.queues = mmap(NULL, ring.params.sq_off.array + size * sizeof(unsigned), access, MAP_SHARED,
                     ring.fd, IORING_OFF_SQ_RING);
  ring.entries =
      mmap(NULL, size * entry_bytes(&ring), access, MAP_SHARED, ring.fd, IORING_OFF_SQES);
  require(ring.queues != MAP_FAILED && ring.entries != MAP_FAILED, "mmap");
  return ring;
}

static inline void close_ring(const struct ring* ring) {
  const unsigned size = ring->params.sq_entries;
  munmap(ring->queues, ring->params.sq_off.array + size * sizeof(unsigned));
  munmap(ring->entries, size * entry_bytes(ring));
  close(ring->fd);
}

// Entries are used backwards, so that a tracer must follow the queue's array.
static inline void queue(struct ring* ring, struct io_uring_sqe entry) {
  const unsigned mask = ring->params.sq_entries - 1;
  const unsigned place = ring->tail++ & mask;
  memcpy(ring->entries + (mask - place) * entry_bytes(ring), &entry, sizeof entry);
  ring_word(ring, ring->params.sq_off.array)[place] = mask - place;
  ring->unsubmitted++;
}

static inline void enter(struct ring* ring, unsigned completions) {
  const unsigned flags = IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP;
  // Only now, or a polling thread could take half of a link.
  __atomic_store_n(ring_word(ring, ring->params.sq_off.tail), ring->tail, __ATOMIC_RELEASE);
  require(syscall(SYS_io_uring_enter, ring->fd, ring->unsubmitted, completions, flags, 0, 0) >= 0,
          "io_uring_enter");
  ring->unsubmitted = 0;
}

// Submits what is queued, and waits for the next completion.
static inline struct completion next_completion(struct ring* ring) {
  const struct io_cqring_offsets* offsets = &ring->params.cq_off;
  unsigned* head = ring_word(ring, offsets->head);
  while (ring->unsubmitted ||
         *head == __atomic_load_n(ring_word(ring, offsets->tail), __ATOMIC_ACQUIRE)) {
    enter(ring, 1);
  }
  const struct completion* all = (const void*)(ring->queues + offsets->cqes);
  const struct completion completion = all[*head & (ring->params.cq_entries - 1)];
  __atomic_store_n(head, *head + 1, __ATOMIC_RELEASE);
  return completion;
}

static inline int run(struct ring* ring, struct io_uring_sqe entry) {
  queue(ring, entry);
  return next_completion(ring).res;
}

static inline void register_with(const struct ring* ring, unsigned what, const void* argument,
                                 unsigned count) {
  require(syscall(SYS_io_uring_register, ring->fd, what, argument, count) == 0, "register");
}

#define OP(name, ...) ((struct io_uring_sqe){.opcode = IORING_OP_##name, __VA_ARGS__})
