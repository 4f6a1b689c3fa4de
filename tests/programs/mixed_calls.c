// Calls of several names, outcomes, durations, paths and descriptors, for comparing filters.
// It needs the files "one" and "two".
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { ONE = 70, TWO = 71, CLOSED = 72, POLLED = 50 };

static void use(const char* path, int fd) {
  char byte = 0;
  const int opened = open(path, O_RDONLY);
  syscall(SYS_dup3, opened, fd, 0);
  syscall(SYS_read, fd, &byte, 1);
  syscall(SYS_write, fd, &byte, 1);
  syscall(SYS_chdir, path);
  close(opened);
}

int main(void) {
  use("one", ONE);
  use("two", TWO);
  use("missing", CLOSED);

  // The descriptor that matters lies past what -s shows by default.
  struct pollfd polled[POLLED];
  for (int i = 0; i < POLLED; i++) polled[i] = (struct pollfd){i == POLLED - 1 ? TWO : -1, POLLIN};
  syscall(SYS_ppoll, polled, POLLED, NULL, NULL, 0);

  const struct timespec pause = {.tv_nsec = 250000000};
  syscall(SYS_nanosleep, &pause, NULL);
  const long nothing = 0;
  syscall(SYS_rt_sigtimedwait, &nothing, NULL, &pause, 8);
  return 0;
}
