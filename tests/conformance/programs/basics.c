// What every decoder relies on: bad and cut pointers, quoting, children, signals and errors.
#include <signal.h>
#include <sys/uio.h>

#include "conformance.h"

static void quoting(void) {
  const int null = SYS(openat, AT_FDCWD, "/dev/null", O_WRONLY);
  unsigned char every_byte[256];
  for (int i = 0; i < 256; ++i) every_byte[i] = i;
  for (int i = 0; i < 256; i += 32) SYS(write, null, every_byte + i, 32);
  SYS(write, null, every_byte, sizeof every_byte);
  SYS(write, null, "\0017\0018", 4);
  SYS(write, null, "", 0);
  SYS(write, BAD_FD, NULL, 1);
  SYS(write, BAD_FD, BAD_POINTER, 1);
  SYS(write, BAD_FD, copy_to_page_end("end", 3), 3);
  SYS(write, BAD_FD, copy_to_page_end("cut", 3), 4);
  const struct iovec parts[] = {{"one", 3}, {BAD_POINTER, 2}};
  SYS(writev, null, parts, 2);
  SYS(close, null);
}

static void paths(void) {
  char status[256];
  SYS(mkdir, "folder", 0755);
  SYS(stat, "folder", status);
  SYS(stat, "missing", status);
  SYS(chdir, "");
  SYS(chdir, BAD_POINTER);
  SYS(chdir, copy_to_page_end("end", 4));
  SYS(rmdir, "folder");
}

static void unprivileged(void) {
  drop_privilege();
  SYS(chroot, "/");
}

static void on_signal(int number) { (void)number; }

int main(void) {
  enter_scratch_directory();
  quoting();
  paths();
  in_child(unprivileged);
  signal(SIGUSR1, on_signal);
  SYS(kill, SYS(getpid), SIGUSR1);
  SYS_NUMBER(9999, 1, 2, 3, 4, 5, 6);
  return 0;
}
