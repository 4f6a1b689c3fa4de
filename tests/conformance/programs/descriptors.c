// Opens one descriptor of each kind in the current directory, and calls fdatasync on each.
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static void show(long fd) {
  if (fd < 0) exit(1);
  syscall(SYS_fdatasync, fd);
}

static void must(int result) {
  if (result < 0) exit(2);
}

static void files(void) {
  show(open("a<b>[c]\"\\ \n\033\377", O_CREAT | O_RDWR, 0600));
  show(open("x (deleted)", O_CREAT | O_RDWR, 0600));
  const int deleted = open("deleted", O_CREAT | O_RDWR, 0600);
  must(unlink("deleted"));
  show(deleted);
  show(open("/", O_RDONLY));
  show(open("/dev/null", O_RDONLY));
  show(open("/proc/self/maps", O_RDONLY));
  show(open("/proc/self/ns/uts", O_RDONLY));
  show(posix_openpt(O_RDWR | O_NOCTTY));
}

static void anonymous(void) {
  int ends[2];
  must(pipe(ends));
  show(ends[0]);
  show(memfd_create("scratch", 0));
  show(epoll_create1(0));
  show(inotify_init1(0));
  show(eventfd(0, 0));
  show(eventfd(32, EFD_SEMAPHORE));
  show(syscall(SYS_pidfd_open, getpid(), 0));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGRTMIN);
  show(signalfd(-1, &signals, 0));
}

// Each socket is shown once, in its last state: strace remembers the first that it sees.
static void sockets(int type, void* address, socklen_t length) {
  const int family = ((struct sockaddr*)address)->sa_family;
  const int server = socket(family, type, 0), client = socket(family, type, 0);
  must(bind(server, address, length));
  if (family != AF_UNIX) must(getsockname(server, address, &length));
  if (type != SOCK_DGRAM) must(listen(server, 1));
  must(connect(client, address, length));
  if (type != SOCK_DGRAM) show(accept(server, NULL, NULL));
  show(server);
  show(client);
  show(socket(family, type, 0));
}

static void deep_directory(void) {
  char name[201] = {0};
  memset(name, 'd', sizeof name - 1);
  for (int depth = 0; depth < 18; depth++) {
    must(mkdir(name, 0700));
    must(chdir(name));
  }
  show(open(".", O_RDONLY));
}

int main(void) {
  files();
  anonymous();
  for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
    struct sockaddr_in inet = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 inet6 = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    struct sockaddr_un path = {AF_UNIX, "socket\033"}, abstract = {AF_UNIX};
    path.sun_path[0] += type;
    // Other runs share the abstract names.
    const int length = sprintf(abstract.sun_path + 1, "pfx\233-%07d", getpid());
    sockets(type, &inet, sizeof inet);
    sockets(type, &inet6, sizeof inet6);
    sockets(type, &path, sizeof path);
    sockets(type, &abstract, sizeof(sa_family_t) + 1 + length);
  }
  const int netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
  const struct sockaddr_nl any = {.nl_family = AF_NETLINK};
  must(bind(netlink, (const struct sockaddr*)&any, sizeof any));
  show(netlink);
  deep_directory();
  return 0;
}
