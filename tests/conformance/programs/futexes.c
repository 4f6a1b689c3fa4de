// Futexes of both generations, and robust lists.
#include <linux/futex.h>
#include <signal.h>
#include <time.h>

#include "conformance.h"

enum { PRIVATE_WORD = FUTEX_32 | FUTEX_PRIVATE_FLAG };

static uint32_t word, other;

// The address is not aligned, so nothing waits.
static void every_command(void) {
  const int modifiers[] = {0, FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME,
                           FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME, 0x1000};
  for (size_t i = 0; i < sizeof modifiers / sizeof *modifiers; ++i) {
    for (int command = 0; command <= 14; ++command) {
      SYS(futex, 1, command | modifiers[i], -1, (&(long[2]){1, 2}), 3, i ? 5 : -1);
    }
  }
}

static void first_generation(void) {
  SYS(futex, &word, FUTEX_WAKE_PRIVATE, 1);
  SYS(futex, &word, FUTEX_WAIT_PRIVATE, 1, NULL);
  SYS(futex, &word, FUTEX_WAIT, 0, (&(long[2]){0, 1}));
  SYS(futex, &word, FUTEX_WAIT, 0, at_page_end(4));
  const uint32_t operations[] = {0, 0x4000001, 0x14ffffff, 0x8c001002, 0x75800800};
  for (size_t i = 0; i < sizeof operations / sizeof *operations; ++i) {
    SYS(futex, &word, FUTEX_WAKE_OP_PRIVATE, 1, 2, &other, operations[i]);
  }
#ifdef __i386__
  SYS(futex_time64, &word, FUTEX_WAKE, 1);
  SYS(futex_time64, &word, FUTEX_WAIT, 1, (&(int64_t[2]){1LL << 40, 1}));
#endif
}

static void second_generation(void) {
  const int64_t past[2] = {1, 2};
  struct futex_waitv waiters[128] = {{0, (uintptr_t)&word, PRIVATE_WORD, 0},
                                     {0, (uintptr_t)&other, PRIVATE_WORD, 0},
                                     {-1, 0, -1, 5}};
  SYS(futex_waitv, waiters, 2, 0, past, CLOCK_MONOTONIC);
  SYS(futex_waitv, waiters, 128, -1, NULL, 99);
  SYS(futex_waitv, waiters, 0, 0, BAD_POINTER, 0);
  SYS(futex_waitv, at_page_end(sizeof *waiters), 2, 0, NULL, 0);
  SYS(futex_wake, &word, FUTEX_BITSET_MATCH_ANY, 1, PRIVATE_WORD);
  SYS(futex_wake, NULL, -1, -1, -1);
  SYS(futex_wait, &word, 0, 3, PRIVATE_WORD, past, CLOCK_REALTIME);
  SYS(futex_wait, NULL, -1, 0, 0, NULL, -1);
  SYS(futex_requeue, waiters, 0, 1, 2);
  SYS(futex_requeue, waiters + 1, -1, -1, -1);
  SYS(futex_requeue, NULL);
}

// The child changes each word before it wakes it, so a late parent cannot hang.
static void woken(void) {
  uint32_t* const words =
      mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  SYS(rt_sigprocmask, SIG_BLOCK, &(uint64_t){1 << (SIGCHLD - 1)}, NULL, 8);
  if (fork() == 0) {
    for (int i = 0; i < 2; ++i) {
      usleep(300000);
      words[i] = 1;
      SYS(futex_wake, words + i, 1, 1, FUTEX_32);
    }
    _exit(0);
  }
  SYS(futex_wait, words, 0, 1, FUTEX_32);
  SYS(futex_waitv, (&(struct futex_waitv){0, (uintptr_t)(words + 1), FUTEX_32, 0}), 1);
  wait(NULL);
}

static void robust_lists(void) {
  void* head = NULL;
  size_t length = 0;
  SYS(get_robust_list, 0, &head, &length);
  SYS(get_robust_list, -1, &head, &length);
  SYS(set_robust_list, head, length);
  SYS(set_robust_list, NULL, -1);
}

int main(void) {
  every_command();
  first_generation();
  second_generation();
  woken();
  robust_lists();
  return 0;
}
