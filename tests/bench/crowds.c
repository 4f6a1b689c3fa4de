// Many threads: `crowds idle N` waits with N of them, and `crowds busy N` times their calls.
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "scenario.h"

enum { MAX_THREADS = 10000, WARM_UP_CALLS = 1000, TIMED_CALLS = 2000000 };

static pthread_t threads[MAX_THREADS];
static pthread_barrier_t all_warm, all_done;
static atomic_long spent_ns;

static void start_threads(long count, void* (*function)(void*)) {
  require(count <= MAX_THREADS, "fewer threads");
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  for (long i = 0; i < count; ++i)
    require(pthread_create(&threads[i], &attributes, function, (void*)count) == 0, "a thread");
}

static void* sleep_on(void* unused) {
  pause();
  return unused;
}

static void idle(long count) {
  start_threads(count, sleep_on);
  say(getpid());
  wait_for_cue();
}

static long cpu_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void* call_often(void* thread_count) {
  for (long i = 0; i < WARM_UP_CALLS; ++i) getppid();
  pthread_barrier_wait(&all_warm);
  const long began_ns = cpu_ns();
  for (long i = 0; i < TIMED_CALLS / (long)thread_count; ++i) getppid();
  spent_ns += cpu_ns() - began_ns;
  pthread_barrier_wait(&all_done);
  return NULL;
}

// Says how many nanoseconds of CPU time a call took.
static void busy(long count) {
  pthread_barrier_init(&all_warm, NULL, count);
  pthread_barrier_init(&all_done, NULL, count);
  start_threads(count, call_often);
  for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  say(spent_ns / TIMED_CALLS);
}

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {{"idle", idle}, {"busy", busy}, {0}};
  return run_scenario(scenarios, argc, argv);
}
