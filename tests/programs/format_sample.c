// A few calls with known arguments, awkward bytes and wide numbers among them. It is also the
// program behind tests/recordings, so it touches no path of the machine's own. Has a 32-bit twin.
#define _FILE_OFFSET_BITS 64
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void on_signal(int number) { (void)number; }

int main(void) {
  char buffer[64];
  struct stat status;
  int ends[2];
  int failed = chdir("/") != 0 || pipe2(ends, O_CLOEXEC) != 0;
  failed |= open("/no/such/file", O_WRONLY | O_APPEND) != -1;
  failed |= open("/no/\033[1m\r\n\x9b\xff/\xc3\xa9", O_RDONLY) != -1;
  failed |= syscall(SYS_chdir, 0x1000) != -1;

  const int zero = open("/dev/zero", O_RDONLY);
  failed |= fstat(zero, &status) != 0;
  failed |= pread(zero, buffer, 4, 0x4000000000000001) != 4;
  const struct iovec parts[] = {{"hello, ", 7}, {"a text of more than thirty-two bytes", 36}};
  failed |= writev(ends[1], parts, 2) != 43;
  failed |= read(ends[0], buffer, sizeof buffer) != 43;

  signal(SIGUSR1, on_signal);
  failed |= kill(getpid(), SIGUSR1) != 0;
  if (fork() == 0) {
    prctl(PR_SET_NAME, "odd\033\xff");
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    _exit(3);
  }
  failed |= wait(NULL) < 0;
  return failed;
}
