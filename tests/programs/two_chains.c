// For each line `CHAIN CALLS` on stdin, closes 4001 or 4002 that often, at the end of the first or
// the second chain of large frames. The two chains use the same addresses.
#include "scenario.h"

enum { DEPTH = 6 };

#define CHAIN(name, fd)                                              \
  __attribute__((noinline)) static int name(int depth, long calls) { \
    volatile char room[1500] = {0};                                  \
    if (depth > 1) return name(depth - 1, calls) + room[0];          \
    while (calls-- > 0) mark(fd);                                    \
    return room[0];                                                  \
  }

CHAIN(first, 4001)   // NOLINT(misc-no-recursion)
CHAIN(second, 4002)  // NOLINT(misc-no-recursion)

int main(void) {
  for (long chain, calls; scanf("%ld %ld", &chain, &calls) == 2;) {
    say(chain == 1 ? first(DEPTH, calls) : second(DEPTH, calls));
  }
  return 0;
}
