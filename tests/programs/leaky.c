// Makes, copies, passes and closes descriptors in many ways, then execs itself. Before and after
// the exec it prints its pid and waits for a cue, so that a test can read /proc/PID/fd. Has a
// 32-bit twin.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "scenario.h"

enum { RANGE_UNSHARE = 2, RANGE_CLOEXEC = 4, PASSED = 40 };

__attribute__((noinline)) static int open_and_forget(const char* path, int flags) {
  const int fd = open(path, O_RDONLY | flags);
  require(fd >= 0, path);
  return fd;
}

static void pass_to_self(int fd, int flags) {
  int ends[2];
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
  union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(PASSED * sizeof(int))];
  } control = {.header = {CMSG_LEN(PASSED * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
  for (int i = 0; i < PASSED; ++i)
    memcpy(CMSG_DATA(&control.header) + i * sizeof fd, &fd, sizeof fd);
  char byte = 0;
  struct iovec data = {&byte, 1};
  struct msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  require(sendmsg(ends[0], &message, 0) == 1 && recvmsg(ends[1], &message, flags) == 1, "passing");
  close(ends[0]);
  close(ends[1]);
}

static int swap_in_shared_table(void* fd) {
  open_and_forget("/dev/full", 0);
  return close(*(int*)fd);
}

static int close_all_in_own_copy(void* unused) {
  (void)unused;
  return (int)syscall(SYS_close_range, 3, ~0U, RANGE_UNSHARE);
}

static void in_sharing_child(int (*run)(void*), int fd) {
  static char stack[1 << 16];
  reap(clone(run, stack + sizeof stack, CLONE_FILES | SIGCHLD, &fd));
}

// Threads that race for the same numbers.
static void* churn(void* unused) {
  for (int i = 0; i < 500; ++i) {
    const int fd = open_and_forget("/dev/urandom", 0);
    if (i % 100 != 0) close(fd);
  }
  return unused;
}

static void before_exec(long count) {
  (void)count;
  const int zero = open_and_forget("/dev/zero", 0);
  open_and_forget("/dev/null", O_CLOEXEC);
  close(open_and_forget("/etc/passwd", 0));
  dup2(zero, open_and_forget("/etc/group", 0));
  const int closing = dup3(zero, 300, O_CLOEXEC);
  dup2(closing, closing);
  fcntl(zero, F_DUPFD, 310);
  fcntl(fcntl(zero, F_DUPFD_CLOEXEC, 320), F_SETFD, 0);
  fcntl(dup(zero), F_SETFD, FD_CLOEXEC);
  ioctl(dup(zero), FIOCLEX);
  ioctl(open_and_forget("/dev/null", O_CLOEXEC), FIONCLEX);
  for (int fd = 400; fd < 410; ++fd) dup2(zero, fd);
  syscall(SYS_close_range, 400, 403, 0);
  syscall(SYS_close_range, 407, ~0U, RANGE_CLOEXEC);

  int ends[2];
  require(pipe(ends) == 0 && pipe2(ends, O_CLOEXEC) == 0, "pipe");
  socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  socket(AF_INET, SOCK_DGRAM, 0);
  eventfd(0, 0);
  epoll_create1(EPOLL_CLOEXEC);
  memfd_create("kept", 0);
  syscall(SYS_pidfd_open, getpid(), 0);
  sigset_t none;
  sigemptyset(&none);
  signalfd(signalfd(-1, &none, SFD_CLOEXEC), &none, 0);
  pass_to_self(zero, 0);
  pass_to_self(zero, MSG_CMSG_CLOEXEC);

  in_sharing_child(swap_in_shared_table, open_and_forget("/etc/passwd", 0));
  in_sharing_child(close_all_in_own_copy, 0);
  const pid_t child = fork();
  if (child == 0) _exit(close(zero));
  reap(child);
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, churn, NULL);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);

  say(getpid());
  wait_for_cue();
  execl("/proc/self/exe", "leaky", "after", NULL);
}

static void after_exec(long count) {
  (void)count;
  say(getpid());
  wait_for_cue();
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {{"before", before_exec}, {"after", after_exec}, {0}};
  return run_scenario(scenarios, argc, argv);
}
