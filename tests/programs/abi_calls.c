// Calls whose meaning depends on the ABI. Has a 32-bit twin.
#include <fcntl.h>
#include <sys/socket.h>

#include "scenario.h"

#ifdef __x86_64__
static void int80(long count) {
  long result = count;
  syscall(SYS_getpid);
  // 20 is getpid on i386, and writev on x86_64.
  __asm__ volatile("int $0x80" : "=a"(result) : "a"(20) : "r8", "r9", "r10", "r11", "memory");
  syscall(SYS_getpid);
  say(result);
}

static void odd_numbers(long count) {
  syscall(0x40000000 + SYS_getpid);
  syscall(9999, 1L, 2L, 3L, 4L, 5L, count);
  syscall(-1L, 1L, 2L, 3L, 4L, 5L, count);
}
#endif

#ifdef __i386__
static void multiplexed(long missing_key) {
  enum { SOCKETPAIR = 8, LISTEN = 4, MSGGET = 13 };
  int pair[2];
  const long socketpair_arguments[] = {AF_UNIX, SOCK_STREAM, 0, (long)pair};
  const long listen_arguments[] = {4242, 1};
  syscall(SYS_socketcall, SOCKETPAIR, socketpair_arguments);
  syscall(SYS_socketcall, LISTEN, listen_arguments);
  syscall(SYS_ipc, MSGGET, missing_key, 0600);
}
#endif

static void wide_offset(long fd) {
  void* volatile unmapped = (void*)0xbad0;
  require(pwrite64((int)fd, "abc", 3, 0x100000002) < 0, "pwrite");
  require(pread64((int)fd, unmapped, 5, 0x100000002) < 0, "pread");
  require(ftruncate64((int)fd, 0x100000002) < 0, "ftruncate");
  require(posix_fadvise64((int)fd, 0x100000002, 0x300000004, POSIX_FADV_RANDOM) != 0, "fadvise");
}

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {
#ifdef __x86_64__
      {"int80", int80},
      {"odd_numbers", odd_numbers},
#endif
#ifdef __i386__
      {"multiplexed", multiplexed},
#endif
      {"wide_offset", wide_offset},
      {0}};
  return run_scenario(scenarios, argc, argv);
}
