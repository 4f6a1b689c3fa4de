// Policies, priorities, affinity, limits, usage and restartable sequences.
#include <sys/resource.h>

#include "conformance.h"

struct attributes {
  uint32_t size, policy;
  uint64_t flags;
  int32_t nice, priority;
  uint64_t runtime, deadline, period;
  uint32_t util_min, util_max, beyond;
};

static void policies(void) {
  int priority = 0;
  for (int policy = 0; policy <= 8; ++policy) SYS(sched_get_priority_max, policy);
  SYS(sched_get_priority_min, SCHED_RR);
  SYS(sched_get_priority_min, SCHED_RR | SCHED_RESET_ON_FORK);
  SYS(sched_getscheduler, 0);
  SYS(sched_setscheduler, 0, SCHED_BATCH | SCHED_RESET_ON_FORK, &priority);
  SYS(sched_setscheduler, 0, 17 | SCHED_RESET_ON_FORK, NULL);
  SYS(sched_setscheduler, 0, 17, BAD_POINTER);
  SYS(sched_getscheduler, 0);
  SYS(sched_getscheduler, -1);
  SYS(sched_setparam, 0, &priority);
  SYS(sched_setparam, 0, &(int){-3});
  SYS(sched_getparam, 0, &priority);
  SYS(sched_getparam, -1, &priority);
  int64_t interval[2];
  SYS(sched_rr_get_interval, 0, interval);
  SYS(sched_rr_get_interval, -1, interval);
#ifdef __i386__
  SYS(sched_rr_get_interval_time64, 0, interval);
  SYS(sched_rr_get_interval_time64, 0, NULL);
#endif
  SYS(sched_yield);
}

static void attributes(void) {
  const uint32_t sizes[] = {0, 1, 47, 48, 52, 56, 60};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i) {
    struct attributes set = {sizes[i], SCHED_BATCH, .nice = 1, .beyond = 1};
    SYS(sched_setattr, 0, &set, 0);
    SYS(sched_getattr, 0, &set, sizes[i], 0);
  }
  for (int bit = 0; bit < 8; ++bit) {
    SYS(sched_setattr, -1, (&(struct attributes){56, 6, 1 << bit, -1, 2, 3, 4, 5, 6, 7, 0}), 1);
  }
  SYS(sched_setattr, 0, BAD_POINTER, 0);
  SYS(sched_setattr, 0, copy_to_page_end(&(uint32_t){56}, 4), 0);
  SYS(sched_getattr, 0, NULL, -1, -1);
}

static void affinity(void) {
  unsigned char mask[256] = {0};
  SYS(sched_getaffinity, 0, sizeof mask, mask);
  SYS(sched_getaffinity, 0, 1, mask);
  SYS(sched_setaffinity, 0, 128, mask);
  SYS(sched_setaffinity, 0, sizeof mask, mask);
  SYS(sched_setaffinity, -1, 9, "\1\2\3\4\5\6\7\xff\x80");
  SYS(sched_setaffinity, 0, 0, mask);
  SYS(sched_setaffinity, 0, 8, at_page_end(8));
  SYS(sched_setaffinity, 0, 8, at_page_end(4));
  unsigned cpu, node;
  SYS(getcpu, &cpu, &node, NULL);
  SYS(getcpu, BAD_POINTER, NULL, &node);
}

static void priorities(void) {
  SYS(setpriority, PRIO_PROCESS, 0, 1);
  SYS(setpriority, 3, -1, -1);
  SYS(getpriority, PRIO_PROCESS, 0);
  SYS(getpriority, PRIO_PGRP, -1);
  SYS(getpriority, PRIO_USER, -2);
  for (int class = 0; class <= 4; ++class) SYS(ioprio_set, class, -2, class << 13 | class);
  SYS(ioprio_set, 1, 0, 2 << 13 | 5);
  SYS(ioprio_get, 1, 0);
  SYS(ioprio_get, 0, 0);
#ifdef __i386__
  SYS(nice, 1);
  drop_privilege();
  SYS(nice, -40);
#endif
}

static void limits(void) {
  uint64_t limit[2];
  for (int resource = 0; resource <= 16; ++resource) SYS(getrlimit, resource, limit);
  SYS(setrlimit, RLIMIT_CORE, (&(long[2]){0, 0}));
  SYS(setrlimit, RLIMIT_FSIZE, (&(long[2]){-1, 2048}));
  SYS(setrlimit, RLIMIT_FSIZE, at_page_end(4));
  SYS(prlimit64, 0, RLIMIT_NOFILE, (&(uint64_t[2]){1023, 1024}), limit);
  SYS(prlimit64, -1, 99, (&(uint64_t[2]){-1, UINT32_MAX}), limit);
#ifdef __i386__
  SYS(ugetrlimit, RLIMIT_STACK, limit);
  SYS(ugetrlimit, RLIMIT_STACK, NULL);
#endif
  struct rusage usage[2];
  for (int who = -2; who <= 2; ++who) SYS(getrusage, who, usage);
  SYS(times, memset(usage, 0, sizeof usage));
  SYS(times, NULL);
  SYS(times, BAD_POINTER);
}

// The C library has registered its own area, so each of these is refused.
static void sequences(void) {
  const uint64_t section[4] = {1 | 15ULL << 32, 0x1000, 0x20, 0x2000};
  _Alignas(32)
      uint32_t area[16] = {1, -2, (uintptr_t)section, HIGH((uintptr_t)section), 0xff, 2, 3, -1, 4};
  const int lengths[] = {0, 31, 32, 33, 64};
  for (int i = 0; i < 5; ++i) SYS(rseq, area, lengths[i], i, 0x53053053);
  area[2] = 0xbad0;
  area[3] = 0;
  SYS(rseq, area, 32, 1, 0);
  SYS(rseq, area + 4, 32, 1, 0);
  SYS(rseq, at_page_end(32), 32, 1, 0);
  SYS(rseq, at_page_end(32), 33, 1, 0);
  SYS(rseq_slice_yield);
}

int main(void) {
  in_child(policies);
  in_child(attributes);
  in_child(affinity);
  in_child(priorities);
  in_child(limits);
  sequences();
  return 0;
}
