// For each line `calls COUNT` or `operations COUNT` on stdin, reads /dev/zero that many times, by
// read() or through a ring, and prints the nanoseconds that it took.
#include <fcntl.h>
#include <time.h>

#include "ring.h"

enum { BATCH = 32 };

int main(void) {
  struct ring ring = open_ring(BATCH, 0);
  const int zero = open("/dev/zero", O_RDONLY);
  char name[16], bytes[64];
  for (long count; scanf("%15s %ld", name, &count) == 2;) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long done = 0; done < count; done += BATCH) {
      if (strcmp(name, "calls") == 0) {
        for (int i = 0; i < BATCH; i++) require(read(zero, bytes, sizeof bytes) > 0, "read");
        continue;
      }
      for (int i = 0; i < BATCH; i++) {
        queue(&ring, OP(READ, .fd = zero, .addr = at(bytes), .len = sizeof bytes));
      }
      for (int i = 0; i < BATCH; i++) require(next_completion(&ring).res > 0, "a read");
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    say((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
  }
  return 0;
}
