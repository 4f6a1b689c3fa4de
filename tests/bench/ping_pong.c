// For each number on stdin, passes a byte to a thread and back that often, through pipes on one
// CPU. Prints the nanoseconds that it took.
#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "scenario.h"

static int there[2], back[2];

static void* echo(void* unused) {
  for (char byte; read(there[0], &byte, 1) == 1;) require(write(back[1], &byte, 1) == 1, "write");
  return unused;
}

int main(void) {
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  pthread_t thread;
  require(!sched_setaffinity(0, sizeof one, &one) && !pipe(there) && !pipe(back) &&
              !pthread_create(&thread, NULL, echo, NULL),
          "set-up");
  for (long trips; scanf("%ld", &trips) == 1;) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (char byte = 0; trips > 0; --trips) {
      require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "trip");
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    say((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
  }
  return 0;
}
