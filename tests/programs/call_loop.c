// call_loop COUNT [gate]: calls getppid COUNT times. With `gate`, it first waits for a byte on
// stdin, and afterwards prints "done" and waits for the end of stdin. Has a 32-bit twin.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
  const int gated = argc > 2;
  char byte;
  if (argc < 2 || (gated && read(0, &byte, 1) != 1)) return 2;
  for (long left = atol(argv[1]); left > 0; --left) syscall(SYS_getppid);
  if (gated && write(1, "done\n", 5) != 5) return 2;
  while (gated && read(0, &byte, 1) == 1) continue;
  return 0;
}
