// Threads and children that leave marks, for tests of who is traced and in what order.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "scenario.h"

enum { MAX_THREADS = 20000 };

static pthread_t threads[MAX_THREADS];
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static atomic_int cued;

static void start_thread(long index, void* (*function)(void*), long argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_attr_setguardsize(&attributes, 0);
  require(pthread_create(&threads[index], &attributes, function, (void*)argument) == 0, "thread");
}

static void join_threads(long count) {
  for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void* mark_after_gate(void* number) {
  pthread_rwlock_rdlock(&gate);
  mark((long)number);
  return NULL;
}

// At the cue the leader marks 4001, an old thread 4002, a new thread 4003 and a child 4004.
static void family(long unused) {
  (void)unused;
  pthread_rwlock_wrlock(&gate);
  start_thread(0, mark_after_gate, 4002);
  say(getpid());
  wait_for_cue();
  mark(4001);
  pthread_rwlock_unlock(&gate);
  join_threads(1);
  start_thread(0, mark_after_gate, 4003);
  join_threads(1);
  const pid_t child = fork();
  if (child == 0) {
    mark(4004);
    _exit(0);
  }
  reap(child);
}

// `count` threads live at once, and each marks 4242.
static void crowd(long count) {
  pthread_rwlock_wrlock(&gate);
  for (long i = 0; i < count; ++i) start_thread(i, mark_after_gate, 4242);
  pthread_rwlock_unlock(&gate);
  join_threads(count);
}

static atomic_long started = 1;

// Each thread starts the next, so a thread that an attach misses would hide all later ones.
static void* start_next(void* number) {
  usleep(300);
  if (cued || started == MAX_THREADS) {
    cued = 2;
  } else {
    start_thread(started++, start_next, (long)number);
  }
  return mark_after_gate(number);
}

// Starts threads until the cue; then each marks 4242. Says how many there were.
static void growing(long unused) {
  (void)unused;
  pthread_rwlock_wrlock(&gate);
  start_thread(0, start_next, 4242);
  wait_for_cue();
  atomic_compare_exchange_strong(&cued, &(int){0}, 1);
  while (cued != 2) usleep(1000);
  pthread_rwlock_unlock(&gate);
  join_threads(started);
  say(started);
}

static void* count_up(void* count) {
  cpu_set_t allowed, one;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (long i = 0, cpu = 0; i < (long)count; ++i) {
    if (i % 50 == 0) {  // Moves to the next CPU, whose ring may be another.
      do cpu = (cpu + 1) % CPU_SETSIZE;
      while (!CPU_ISSET(cpu, &allowed));
      CPU_ZERO(&one);
      CPU_SET(cpu, &one);
      sched_setaffinity(0, sizeof one, &one);
    }
    mark(10000 + i);
  }
  return NULL;
}

// Four threads each mark 10000, 10001 and so on.
static void counting(long count) {
  for (long i = 0; i < 4; ++i) start_thread(i, count_up, count);
  join_threads(4);
}

static void* write_own_words(void* number) {
  char words[40];
  pthread_rwlock_rdlock(&gate);
  for (int round = 0; round < 600; ++round) {
    const int length = snprintf(words, sizeof words, "%d %d", gettid(), round);
    syscall(SYS_write, 4242, words, length);
    if (round % 7 == (long)number % 7) sched_yield();
  }
  return NULL;
}

// `count` threads at once each write their id and a rising number, to a descriptor that is closed.
static void chatter(long count) {
  pthread_rwlock_wrlock(&gate);
  for (long i = 0; i < count; ++i) start_thread(i, write_own_words, i);
  pthread_rwlock_unlock(&gate);
  join_threads(count);
}

// Makes `count` different calls, none of which exists.
static void nameless(long count) {
  for (long i = 0; i < count; ++i) syscall(1000000 + i);
}

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {{"family", family},
                                       {"crowd", crowd},
                                       {"growing", growing},
                                       {"counting", counting},
                                       {"chatter", chatter},
                                       {"nameless", nameless},
                                       {0}};
  return run_scenario(scenarios, argc, argv);
}
