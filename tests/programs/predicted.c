// Makes calls whose registers or structs differ between ABIs, and prints the line that each should
// be traced as. Has a 32-bit twin.
#define _FILE_OFFSET_BITS 64
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { READING = 77, WRITING, FILE_FD, POLLER };
static const off_t far_offset = 0x100000002;

static void transfers(void) {
  char buffer[16];
  struct iovec pieces[] = {{"ab", 2}, {"c", 1}};
  printf("writev(78, [{iov_base=\"ab\", iov_len=2}, {iov_base=\"c\", iov_len=1}], 2) = %zd\n",
         writev(WRITING, pieces, 2));
  // On arm64 the result overwrites the first argument's register.
  printf("read(77, \"abc\", 16) = %zd\n", read(READING, buffer, sizeof buffer));

  const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 1};
  printf(
      "sendmsg(78, {msg_name=NULL, msg_namelen=0, msg_iov=[{iov_base=\"ab\", iov_len=2}], "
      "msg_iovlen=1, msg_controllen=0, msg_flags=0}, MSG_DONTWAIT) = %zd\n",
      sendmsg(WRITING, &message, MSG_DONTWAIT));
  printf("pwrite64(79, \"xyz\", 3, 4294967298) = %zd\n", pwrite(FILE_FD, "xyz", 3, far_offset));
  printf("pread64(79, \"xyz\", 16, 4294967298) = %zd\n", pread(FILE_FD, buffer, 16, far_offset));
}

static void files(void) {
  syscall(SYS_openat, AT_FDCWD, "/no/such", O_RDONLY | O_DIRECTORY);
  puts(
      "openat(AT_FDCWD, \"/no/such\", O_RDONLY|O_DIRECTORY) = -1 ENOENT (No such file or "
      "directory)");

#ifdef SYS_fstat64
  const char* wide = "64";
  const long fstat_number = SYS_fstat64;
#else
  const char* wide = "";
  const long fstat_number = SYS_fstat;
#endif
  struct stat status;
  fchmod(FILE_FD, 0640);
  printf("fstat%s(79, {st_mode=S_IFREG|0640, st_size=4294967301, ...}) = %ld\n", wide,
         syscall(fstat_number, FILE_FD, &status));
  struct flock lock = {.l_type = F_WRLCK, .l_start = far_offset, .l_len = 7};
  printf(
      "fcntl%s(79, F_SETLK%s, {l_type=F_WRLCK, l_whence=SEEK_SET, l_start=4294967298, "
      "l_len=7}) = %d\n",
      wide, wide, fcntl(FILE_FD, F_SETLK, &lock));
}

static void waits(void) {
  struct epoll_event event = {EPOLLOUT, {.u64 = 0x1122334455667788}};
  printf("epoll_ctl(80, EPOLL_CTL_ADD, 78, {events=EPOLLOUT, data=0x1122334455667788}) = %d\n",
         epoll_ctl(POLLER, EPOLL_CTL_ADD, WRITING, &event));
  const struct timespec moment = {0, 1234};
  printf("nanosleep({tv_sec=0, tv_nsec=1234}, NULL) = %ld\n",
         syscall(SYS_nanosleep, &moment, NULL));

  uint64_t old[8];
  const uint64_t blocked = 1ULL << (SIGUSR1 - 1) | 1ULL << 35;
  printf("rt_sigprocmask(SIG_BLOCK, [USR1 RT_4], NULL, 8) = %ld\n",
         syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, NULL, 8));
  printf("rt_sigaction(SIGURG, NULL, {sa_handler=SIG_DFL, sa_mask=[], sa_flags=0}, 8) = %ld\n",
         syscall(SYS_rt_sigaction, SIGURG, NULL, old, 8));
}

static void ignore(int number) { (void)number; }

// The mask is read from the signal frame, whose layout differs on every ABI.
static void signal_returns(void) {
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_SIGINFO}, NULL);
  printf("rt_sigreturn({mask=[USR1 RT_4]}) = %d\n", kill(getpid(), SIGUSR2));
#if defined(__i386__) || defined(__arm__)
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = ignore}, NULL);
  printf("sigreturn({mask=[USR1 RT_4]}) = %d\n", kill(getpid(), SIGUSR2));
#endif
}

static void arm_only(void) {
#if defined(__aarch64__)
  char text[] = "tag";
  char* tagged = (char*)((uintptr_t)text | 0x5aULL << 56);
  prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0);
  printf("write(78, \"tag\", 3) = %zd\n", write(WRITING, tagged, 3));
  const struct iovec piece = {tagged, 3};
  printf("writev(78, [{iov_base=\"tag\", iov_len=3}], 1) = %zd\n", writev(WRITING, &piece, 1));
  printf("read(99, %p, 3) = %zd EBADF (Bad file descriptor)\n", tagged, read(99, tagged, 3));
#endif
}

int main(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return 2;
  dup2(ends[0], READING);
  dup2(ends[1], WRITING);
  dup2(memfd_create("file", 0), FILE_FD);
  dup2(epoll_create1(0), POLLER);
  transfers();
  files();
  waits();
  signal_returns();
  arm_only();
  return 0;
}
