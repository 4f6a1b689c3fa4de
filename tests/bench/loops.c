// For each line `getppid CALLS` or `file CALLS` on stdin, makes that many syscalls and prints the
// nanoseconds that they took.
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "scenario.h"

__attribute__((noinline)) static void getppid_loop(long calls) {
  for (; calls > 0; --calls) syscall(SYS_getppid);
}

__attribute__((noinline)) static void file_loop(long calls) {
  char bytes[64];
  struct stat status;
  for (; calls > 0; calls -= 4) {
    const int file = open("/etc/passwd", O_RDONLY);
    require(syscall(SYS_fstat, file, &status) == 0 && read(file, bytes, sizeof bytes) > 0, "read");
    close(file);
  }
}

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(void) {
  char name[16];
  for (long calls; scanf("%15s %ld", name, &calls) == 2;) {
    const long start_ns = now_ns();
    strcmp(name, "file") == 0 ? file_loop(calls) : getppid_loop(calls);
    say(now_ns() - start_ns);
  }
  return 0;
}
