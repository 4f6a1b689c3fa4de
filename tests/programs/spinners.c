// Threads that never wait. Each scenario says 0 once they all spin, and ends within a minute.
// It has a 32-bit twin.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "scenario.h"

#define OWN_FRAME __attribute__((noinline))

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_named;
static atomic_long spinning;
static volatile int goes_on = 1;

static OWN_FRAME void spin(void) {
  spinning++;
  while (goes_on) continue;
}

static OWN_FRAME void* balance_books(void* unused) {
  prctl(PR_SET_NAME, "holder");
  pthread_mutex_lock(&ledger);
  spin();
  pthread_mutex_unlock(&ledger);
  return unused;
}

static OWN_FRAME void* ask_for_parent(void* unused) {
  prctl(PR_SET_NAME, "asker");
  for (spinning++; goes_on;) syscall(SYS_getppid);
  return unused;
}

static OWN_FRAME void* read_noise(void* unused) {
  enum { BYTES = 16 << 20 };
  static char noise[BYTES];
  prctl(PR_SET_NAME, "reader");
  const int file = open("/dev/urandom", O_RDONLY);
  for (spinning++; goes_on;) require(read(file, noise, BYTES) > 0, "read");
  return unused;
}

// NOLINTNEXTLINE(misc-no-recursion)
static OWN_FRAME void descend(long depth) {
  depth > 1 ? descend(depth - 1) : spin();
  goes_on = 0;
}

// Its name is the number of times that its stack has descend().
static void* join_crowd(void* depth) {
  char name[16];
  snprintf(name, sizeof name, "%d", (int)(long)depth);
  prctl(PR_SET_NAME, name);
  pthread_barrier_wait(&all_named);
  descend((long)depth);
  return NULL;
}

static void start_thread(void* (*run)(void*), long argument) {
  pthread_t thread;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  require(pthread_create(&thread, NULL, run, (void*)argument) == 0, "pthread_create");
}

static void say_when_spinning(long threads) {
  while (spinning < threads) usleep(1000);
  say(0);
}

static void kinds(long unused) {
  start_thread(balance_books, unused);
  start_thread(ask_for_parent, unused);
  start_thread(read_noise, unused);
  say_when_spinning(3);
  pthread_mutex_lock(&ledger);
}

static void crowd(long count) {
  pthread_barrier_init(&all_named, NULL, count);
  for (long index = 0; index < count; index++) start_thread(join_crowd, 1 + index % 5);
  say_when_spinning(count);
  wait_for_cue();
}

static volatile long sum;
static char text[] = "text";

static OWN_FRAME long leaf(long n) { return n % 1000 + sum % 2; }

static OWN_FRAME long middle(long n) { return leaf(n) + leaf(n + 1) + atol(text); }

static OWN_FRAME long read_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_nsec;
}

static void on_timer(int number) {
  for (long n = 0; n < 30000; n++) sum = leaf(number + n);
}

// Short functions, the PLT, the vDSO and a signal handler each have a part of its time.
static void calls(long n) {
  const struct timeval period = {.tv_usec = 2000};
  signal(SIGVTALRM, on_timer);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){period, period}, NULL);
  for (say(0); goes_on; n = (n + 1) % 1024) sum = middle(n) + (n % 4 ? 0 : read_clock());
}

int main(int argc, char** argv) {
  alarm(60);
  setpriority(PRIO_PROCESS, 0, 10);
  return run_scenario(
      (const struct scenario[]){{"kinds", kinds}, {"crowd", crowd}, {"calls", calls}, {0}}, argc,
      argv);
}
