// Waits in poll, select and epoll_wait. Each connection goes to a Unix socket of its own name, and
// the program prints that name for each wait that belongs to it. Has a 32-bit twin.
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum { CROWD = 10000, CROWD_WAITS = 2000 };

static void require(int holds) {
  if (!holds) abort();
}

static int server_end;  // of the latest connection

static int connection(const char* name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
  require(!bind(listener, (struct sockaddr*)&address, sizeof address) && !listen(listener, 1) &&
          !connect(client, (struct sockaddr*)&address, sizeof address));
  server_end = accept(listener, NULL, NULL);
  unlink(name);
  return client;
}

static int charged(const char* name) {
  puts(name);
  return connection(name);
}

static int charged_tcp(void) {
  struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
  require(!bind(listener, (struct sockaddr*)&address, length) && !listen(listener, 1) &&
          !getsockname(listener, (struct sockaddr*)&address, &length) &&
          !connect(client, (struct sockaddr*)&address, length));
  printf("127.0.0.1:%d\n", ntohs(address.sin_port));
  return client;
}

static int ready(int client) {
  require(write(server_end, "x", 1) == 1);
  return client;
}

static int ready_pair(void) {
  int ends[2];
  require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && write(ends[1], "x", 1) == 1);
  return ends[0];
}

static void poll_for(int result, int first, int second, int third) {
  struct pollfd list[] = {{first, POLLIN, 0}, {second, POLLIN, 0}, {third, POLLIN, 0}};
  require(poll(list, 3, 1) == result);
}

static void on_alarm(int number) { (void)number; }

static void polls(int idle) {
  poll_for(1, idle, ready(charged("poll-ready")), -1);
  const int only = charged("poll-only");
  poll_for(0, -1, only, only);
  poll_for(0, idle, connection("poll-one-of-two"), -1);
  poll_for(3, eventfd(1, 0), ready_pair(), ready(charged("poll-before-wakers")));
  const int first = ready(charged("poll-first"));
  poll_for(2, idle, first, ready(connection("poll-second")));

  int pair[2], pipe_ends[2];
  require(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && !pipe(pipe_ends));
  const int tcp = charged_tcp();
  poll_for(0, eventfd(0, 0), tcp, pair[0]);
  poll_for(0, tcp, pipe_ends[0], -1);
  poll_for(0, eventfd(0, 0), idle, pair[0]);

  static struct pollfd list[900];
  for (int index = 0; index < 900; index++) list[index] = (struct pollfd){idle, POLLIN, 0};
  list[777].fd = ready(charged("ppoll-long"));
  require(ppoll(list, 900, NULL, NULL) == 1);

  list[0].fd = charged("ppoll-interrupted");
  signal(SIGALRM, on_alarm);
  ualarm(5000, 5000);
  require(ppoll(list, 1, NULL, NULL) == -1);
  ualarm(0, 0);
}

static fd_set* set_of(fd_set* set, int first, int second) {
  FD_ZERO(set);
  FD_SET(first, set);
  FD_SET(second, set);
  return set;
}

static void selects(int idle) {
  fd_set in, out;
  struct timeval brief = {0, 1000};
  int fd = dup2(ready(charged("select-ready")), 700);
  require(select(FD_SETSIZE, set_of(&in, idle, fd), NULL, NULL, NULL) == 1);
  fd = charged("pselect-writable");
  require(pselect(fd + 1, set_of(&in, idle, idle), set_of(&out, fd, fd), NULL, NULL, NULL) == 1);
  fd = charged("select-only");  // a bit beyond nfds is not watched
  require(select(fd + 1, set_of(&in, fd, fd + 1), NULL, set_of(&out, fd, fd), &brief) == 0);
  fd = connection("select-one-of-two");
  require(select(fd + 1, set_of(&in, fd, fd), NULL, set_of(&out, idle, idle), &brief) == 0);
#ifdef __i386__
  fd = ready(charged("old-select"));
  const long arguments[] = {fd + 1, (long)set_of(&in, idle, fd), 0, 0, 0};
  require(syscall(SYS_select, arguments) == 1);
#endif
}

static int watch(int set, int fd, uint32_t mode, uint64_t data) {
  struct epoll_event event = {EPOLLIN | mode, {.u64 = data}};
  require(!epoll_ctl(set, EPOLL_CTL_ADD, fd, &event));
  return set;
}

static void epoll_for(int result, int set) {
  struct epoll_event events[4];
  require(epoll_wait(set, events, 4, 1) == result);
}

static void epolls(int idle) {
  const uint32_t modes[] = {0, EPOLLET, EPOLLONESHOT};
  for (int mode = 0; mode < 3; mode++) {
    // The second is a pointer, and the third the number of another descriptor in the set.
    for (int kind = 0; kind < 3; kind++) {
      char name[32];
      snprintf(name, sizeof name, "epoll-mode%d-data%d", mode, kind);
      const int set = watch(epoll_create1(0), idle, modes[mode], 1), fd = ready(charged(name));
      const uint64_t data[] = {fd, (uintptr_t)name, idle};
      watch(set, eventfd(1, 0), modes[mode], 2);
      epoll_for(2, watch(set, fd, modes[mode], data[kind]));
    }
  }
  epoll_for(0, watch(epoll_create1(0), charged("epoll-only"), 0, 0));
  epoll_for(0, watch(watch(epoll_create1(0), idle, 0, 0), connection("epoll-one-of-two"), 0, 1));
  const int twins = watch(epoll_create1(0), idle, EPOLLET, UINT64_MAX);
  epoll_for(1, watch(twins, ready(connection("epoll-same-data")), EPOLLET, UINT64_MAX));
  const int spent = watch(epoll_create1(0), ready(charged("epoll-once")), EPOLLONESHOT, 0);
  epoll_for(1, spent);
  epoll_for(0, spent);
}

static void crowd(void) {
  require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){CROWD + 100, CROWD + 100}));
  const int set = epoll_create1(0);
  for (uint64_t index = 1; index < CROWD; index++) watch(set, eventfd(0, 0), EPOLLET, index << 32);
  const int fd = connection("in-a-crowd");
  watch(set, fd, EPOLLET, UINT64_MAX);
  for (int round = 0; round < CROWD_WAITS; round++) {
    char byte;
    ready(fd);
    epoll_for(1, set);
    require(read(fd, &byte, 1) == 1);
  }
  printf("%d\n", CROWD_WAITS);
}

int main(int count, char** words) {
  if (count > 1 && !strcmp(words[1], "crowd")) {
    crowd();
    return 0;
  }
  const int idle = connection("idle");
  polls(idle);
  selects(idle);
  epolls(idle);
  return 0;
}
