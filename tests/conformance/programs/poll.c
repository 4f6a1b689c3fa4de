// Waiting for descriptors: poll, select, epoll and eventfd.
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/select.h>

#include "file_support.h"

enum { MANY = 100, FIRST_COPY = 60 };
static int readable, empty, writable;
static const uint64_t mask = 1 << (SIGUSR1 - 1) | 1 << (SIGTERM - 1);

static void polls(void) {
  struct pollfd fds[MANY] = {{readable, POLLIN}, {-1, POLLIN}, {empty, POLLIN}, {BAD_FD, 0}};
  SYS(poll, fds, 4, -1);
  SYS(poll, fds + 1, 2, 0);
  SYS(poll, NULL, 0, 1);
  SYS(poll, fds, 0, 0);
  SYS(poll, BAD_POINTER, 1, 0);
  SYS(poll, copy_to_page_end(fds, sizeof *fds), 2, 0);
  SYS(ppoll, fds, 3, ((long[]){5, 0}), &mask, 8);
  SYS(ppoll, fds, 1, NULL, NULL, 8);
  SYS(ppoll, fds + 2, 1, ((long[]){0, 1}), NULL, 0);
  SYS(ppoll, fds, 1, BAD_POINTER, &mask, 3);
#ifdef __i386__
  SYS(ppoll_time64, fds, 1, (&(struct wide_timespec){0, 0}), &mask, 8);
  SYS(ppoll_time64, fds, 1, (&(struct wide_timespec){LARGE, -1}), NULL, 8);
#endif
  FOR_EACH_PATTERN(events) SYS(poll, (&(struct pollfd){writable, events}), 1, 0);
  for (int i = 0; i < MANY; ++i) fds[i] = (struct pollfd){FIRST_COPY + i, POLLOUT};
  SYS(poll, fds, 32, 0);
  SYS(poll, fds, 34, 0);
}

static fd_set* only(fd_set* set, int fd) {
  FD_ZERO(set);
  if (fd >= 0) FD_SET(fd, set);
  return set;
}

// The last argument is for pselect6.
static void selects(long call, const void* signals) {
  fd_set in, out, except;
  int64_t no_wait[2] = {0, 0};
  SYS_NUMBER(call, 20, only(&in, readable), only(&out, writable), only(&except, empty), NULL,
             signals);
  SYS_NUMBER(call, 20, only(&in, empty), only(&out, writable), NULL, no_wait, signals);
  SYS_NUMBER(call, 20, only(&in, readable), only(&out, -1), only(&except, -1), no_wait, NULL);
  SYS_NUMBER(call, 20, only(&in, empty), NULL, NULL, no_wait, signals);
  SYS_NUMBER(call, readable, only(&in, readable), NULL, NULL, no_wait, NULL);
  SYS_NUMBER(call, 0, &in, NULL, NULL, no_wait, NULL);
  SYS_NUMBER(call, -1, &in, NULL, NULL, NULL, NULL);
  SYS_NUMBER(call, 51, only(&in, 50), NULL, NULL, NULL, NULL);
  SYS_NUMBER(call, 20, BAD_POINTER, at_page_end(3), NULL, BAD_POINTER, BAD_POINTER);
  for (int i = 0; i < MANY; ++i) FD_SET(FIRST_COPY + i, &out);
  SYS_NUMBER(call, FD_SETSIZE, NULL, &out, NULL, NULL, NULL);
}

// An empty set between two with ready members.
static void gap_between_sets(void) {
  isolate();
  const int mounts = open("/proc/self/mounts", O_RDONLY);
  require(mount("scratch", ".", "tmpfs", 0, NULL) == 0, "a change of mounts, which is exceptional");
  fd_set in, out, except;
  SYS(pselect6, 20, only(&in, readable), only(&out, -1), only(&except, mounts));
}

static void every_select(void) {
  const struct {
    const void* set;
    size_t size;
  } signals = {&mask, 8}, wrong_size = {&mask, 3};
  fd_set in;
  SYS_WIDE(select, _newselect, 20, only(&in, readable), NULL, NULL, ((long[]){5, 0}));
  selects(__NR_pselect6, &signals);
  SYS(pselect6, 0, NULL, NULL, NULL, NULL, &wrong_size);
#ifdef __i386__
  selects(__NR__newselect, NULL);
  selects(__NR_pselect6_time64, &signals);
  long no_wait[2] = {0, 0};
  SYS(select, ((long[]){20, (long)only(&in, readable), 0, 0, (long)no_wait}));
  SYS(select, ((long[]){20, (long)only(&in, empty), 0, 0, (long)no_wait}));
  SYS(select, BAD_POINTER);
#else
  selects(__NR_select, NULL);
#endif
}

static void epolls(void) {
  SYS(close, SYS(epoll_create, 1));
  SYS(epoll_create, -1);
  SYS(epoll_create1, -1);
  const int epoll = SYS(epoll_create1, EPOLL_CLOEXEC);
  struct epoll_event events[MANY] = {{EPOLLIN, {.u64 = LARGE}}};
  const struct wide_timespec no_wait = {0, 0};
  SYS(epoll_wait, epoll, events, 1, 0);
  SYS(epoll_ctl, epoll, EPOLL_CTL_ADD, readable, events);
  SYS(epoll_ctl, epoll, EPOLL_CTL_MOD, readable, events);
  SYS(epoll_ctl, epoll, 4, readable, NULL);
  for (int fd = epoll; fd <= BAD_FD; fd += BAD_FD - epoll) {
    SYS(epoll_wait, fd, events, MANY, -1);
    SYS(epoll_pwait, fd, events, MANY, 1, &mask, 8);
    SYS(epoll_pwait2, fd, events, MANY, &no_wait, &mask, 8);
    SYS(epoll_pwait2, fd, events, MANY, NULL, NULL, 8);
  }
  SYS(epoll_ctl, epoll, EPOLL_CTL_DEL, readable, events);
  FOR_EACH_PATTERN(flags) {
    SYS(epoll_ctl, BAD_FD, EPOLL_CTL_ADD, readable, (&(struct epoll_event){flags}));
  }
  for (int i = 0; i < 34; ++i) {
    epoll_ctl(epoll, EPOLL_CTL_ADD, FIRST_COPY + i, &(struct epoll_event){EPOLLOUT, {.u64 = i}});
  }
  SYS(epoll_wait, epoll, events, MANY, 0);
}

static void without_descriptors(void) {
  require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0, "setrlimit");
  SYS(eventfd, 0);
}

int main(void) {
  enter_scratch_directory();
  SYS(close, SYS(eventfd, -1));
  readable = SYS(eventfd2, -1, 0);
  empty = SYS(eventfd2, 0, EFD_SEMAPHORE | EFD_CLOEXEC | EFD_NONBLOCK);
  FOR_EACH_PATTERN(flags) SYS(eventfd2, 1, flags | 2);
  writable = open("/dev/null", O_WRONLY);
  int ends[2];
  require(pipe(ends) == 0, "pipe");
  for (int i = 0; i < MANY; ++i) dup2(ends[1], FIRST_COPY + i);
  polls();
  every_select();
  gap_between_sets();
  epolls();
  in_child(without_descriptors);
  return 0;
}
