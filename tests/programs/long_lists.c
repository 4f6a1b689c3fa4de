// Waits on descriptor 4500, in a set and at the end of a long list. Then it waits on a set that is
// too large to be looked at. It has a 32-bit twin.
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

enum { WANTED = 4500, WORD_BITS = 8 * sizeof(long), LARGEST_SET = 1 << 18 };

int main(void) {
  static unsigned long set[LARGEST_SET / WORD_BITS];
  static struct pollfd list[WANTED];
  const struct rlimit room = {WANTED + 1, WANTED + 1};
  if (setrlimit(RLIMIT_NOFILE, &room) || dup2(open("/dev/zero", O_RDONLY), WANTED) < 0) return 1;

  struct timeval at_once = {0};
  select(WANTED + 1, (fd_set*)set, 0, 0, &at_once);
  set[WANTED / WORD_BITS] = 1UL << WANTED % WORD_BITS;
  select(WANTED + 1, (fd_set*)set, 0, 0, &at_once);
  for (int i = 0; i < WANTED; i++) list[i] = (struct pollfd){i + 1 < WANTED ? -1 : WANTED, POLLIN};
  poll(list, WANTED, 0);
  select(LARGEST_SET, (fd_set*)set, 0, 0, &at_once);
  return 0;
}
