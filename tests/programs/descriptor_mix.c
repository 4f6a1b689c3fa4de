// descriptor_mix SEED: on a cue, makes, passes, mentions and closes descriptors in a random order,
// then execs itself. Before and after the exec it prints its pid and waits for a cue, so that a
// test can read /proc/PID/fd. What a kernel lacks simply fails. Has a 32-bit twin.
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/kcmp.h>
#include <linux/landlock.h>
#include <linux/nsfs.h>
#include <linux/openat2.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <mqueue.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>

#include "scenario.h"

enum { STEPS = 400, HIGH = 500, RANGE_UNSHARE = 2, RANGE_CLOEXEC = 4 };
enum { PASS_PIDFD = 76, PEER_PIDFD = 77, TREE_CLOEXEC = O_CLOEXEC, MOUNT_CLOEXEC = 1 };

static int roll(int sides) { return (int)(random() % sides); }
static int maybe(int flag) { return roll(2) ? flag : 0; }
static int own_pidfd(void) { return (int)syscall(SYS_pidfd_open, getpid(), 0); }

static void maybe_close(long fd) {
  if (fd > 2 && roll(2)) close((int)fd);
}

// One that is open, and no standard stream.
static int any(void) {
  for (int tries = 0; tries < 20; ++tries) {
    const int fd = 3 + roll(HIGH);
    if (fcntl(fd, F_GETFD) >= 0) return fd;
  }
  return open("/dev/null", O_RDONLY);
}

static void open_files(void) {
  maybe_close(open("/dev/zero", O_RDONLY | maybe(O_CLOEXEC) | maybe(O_PATH)));
  maybe_close(creat("made", 0600));
  struct open_how how = {.flags = O_RDONLY | maybe(O_CLOEXEC)};
  maybe_close(syscall(SYS_openat2, AT_FDCWD, "/etc/passwd", &how, sizeof how));
}

// An absolute path makes the kernel ignore the number, which it then hands out again.
static void open_at_stale_number(void) {
  const int stale = open("/", O_PATH);
  close(stale);
  (void)openat(stale, "/dev/full", O_RDONLY);
}

static void open_by_handle(void) {
  union {
    struct file_handle handle;
    char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
  } found = {.handle.handle_bytes = MAX_HANDLE_SZ};
  int mount;
  if (name_to_handle_at(AT_FDCWD, ".", &found.handle, &mount, 0) == 0)
    open_by_handle_at(AT_FDCWD, &found.handle, O_RDONLY | maybe(O_CLOEXEC));
}

static void make_anonymous(void) {
  maybe_close(eventfd(0, maybe(EFD_CLOEXEC)));
  maybe_close(epoll_create1(maybe(EPOLL_CLOEXEC)));
  maybe_close(timerfd_create(CLOCK_MONOTONIC, maybe(TFD_CLOEXEC)));
  maybe_close(memfd_create("kept", maybe(MFD_CLOEXEC)));
  maybe_close(syscall(SYS_userfaultfd, maybe(O_CLOEXEC)));
  int ends[2];
  if (pipe2(ends, maybe(O_CLOEXEC)) == 0) maybe_close(ends[roll(2)]);
}

// The last of these takes the kernel milliseconds to close, so there are few.
static void make_watchers(void) {
  static int made;
  if (made++ >= 2) return;
  inotify_init1(maybe(IN_CLOEXEC));
  fanotify_init(maybe(FAN_CLOEXEC), O_RDONLY | O_CLOEXEC);
}

static void make_kernel_objects(void) {
  union bpf_attr map = {
      .map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 4, .max_entries = 1};
  maybe_close(syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof map));
  struct perf_event_attr counter = {.type = PERF_TYPE_SOFTWARE, .size = sizeof counter};
  maybe_close(syscall(SYS_perf_event_open, &counter, 0, -1, -1, maybe(PERF_FLAG_FD_CLOEXEC)));
  const struct landlock_ruleset_attr rules = {.handled_access_fs = LANDLOCK_ACCESS_FS_EXECUTE};
  maybe_close(syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0));
  syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
  maybe_close(syscall(SYS_fsopen, "tmpfs", maybe(MOUNT_CLOEXEC)));
  maybe_close(syscall(SYS_open_tree, AT_FDCWD, "/dev", maybe(TREE_CLOEXEC)));
  struct io_uring_params ring = {0};
  maybe_close(syscall(SYS_io_uring_setup, 1, &ring));
}

static void open_queue(void) {
  char name[32];
  snprintf(name, sizeof name, "/descriptor_mix.%d", getpid());
  struct mq_attr small = {.mq_maxmsg = 1, .mq_msgsize = 1};
  maybe_close(mq_open(name, O_RDONLY | O_CREAT, 0600, &small));
  mq_unlink(name);
}

static void change_signal_mask(void) {
  sigset_t none;
  sigemptyset(&none);
  maybe_close(signalfd(signalfd(-1, &none, maybe(SFD_CLOEXEC)), &none, maybe(SFD_CLOEXEC)));
}

static void open_through_ioctls(void) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  unlockpt(terminal);
  maybe_close(ioctl(terminal, TIOCGPTPEER, O_RDWR | O_NOCTTY | maybe(O_CLOEXEC)));
  const int udp = socket(AF_INET, SOCK_DGRAM, 0);
  const int network = ioctl(udp, SIOCGSKNS);
  maybe_close(ioctl(network, NS_GET_USERNS));
  maybe_close(network);
  maybe_close(udp);
}

static void accept_connection(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  socklen_t length = sizeof address;
  const int server = socket(AF_UNIX, SOCK_STREAM | maybe(SOCK_CLOEXEC), 0);
  const int client = socket(AF_UNIX, SOCK_STREAM, 0);
  require(bind(server, (void*)&address, sizeof address.sun_family) == 0 && listen(server, 1) == 0 &&
              getsockname(server, (void*)&address, &length) == 0 &&
              connect(client, (void*)&address, length) == 0,
          "connecting");
  maybe_close(roll(2) ? accept(server, NULL, NULL) : accept4(server, NULL, NULL, SOCK_CLOEXEC));
  int peer = -1;
  length = sizeof peer;
  getsockopt(client, SOL_SOCKET, PEER_PIDFD, &peer, &length);
  maybe_close(peer);
  close(server);
  maybe_close(client);
}

static void copy(void) {
  maybe_close(dup(any()));
  dup2(any(), any());
  dup3(any(), 3 + roll(HIGH), maybe(O_CLOEXEC));
  fcntl(any(), roll(2) ? F_DUPFD : F_DUPFD_CLOEXEC, 3 + roll(HIGH));
  const int same = any();
  dup2(same, same);
  dup2(-1, any());
}

static void change_flags(void) {
  fcntl(any(), F_SETFD, maybe(FD_CLOEXEC));
  ioctl(any(), roll(2) ? FIOCLEX : FIONCLEX);
}

static void close_some(void) {
  close(any());
  const int first = any();
  syscall(SYS_close_range, first, first + roll(30), maybe(RANGE_CLOEXEC));
}

static void pass(void) {
  enum { MESSAGES = 2, PASSED = 2 };
  int ends[2];
  require(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0, "socketpair");
  const int passes_pidfd = roll(2);
  setsockopt(ends[1], SOL_SOCKET, PASS_PIDFD, &passes_pidfd, sizeof passes_pidfd);
  union {
    struct cmsghdr header;
    char room[128];
  } controls[MESSAGES];
  char byte = 0;
  struct iovec data = {&byte, 1};
  struct mmsghdr messages[MESSAGES];
  const int passed[PASSED] = {own_pidfd(), open("/dev/urandom", O_RDONLY)};
  for (int i = 0; i < MESSAGES; ++i) {
    controls[i].header = (struct cmsghdr){CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&controls[i].header), passed, sizeof passed);
    messages[i].msg_hdr = (struct msghdr){.msg_iov = &data,
                                          .msg_iovlen = 1,
                                          .msg_control = &controls[i],
                                          .msg_controllen = CMSG_SPACE(sizeof passed)};
  }
  require(sendmmsg(ends[0], messages, MESSAGES, 0) == MESSAGES, "sendmmsg");
  for (int i = 0; i < PASSED; ++i) close(passed[i]);
  // With too little room, the kernel drops some of them.
  for (int i = 0; i < MESSAGES; ++i)
    messages[i].msg_hdr.msg_controllen = roll(4) ? sizeof controls[i] : CMSG_LEN(sizeof(int));
  const int flags = maybe(MSG_CMSG_CLOEXEC);
  if (roll(2)) {
    recvmmsg(ends[1], messages, MESSAGES, flags, NULL);
  } else {
    (void)recvmsg(ends[1], &messages[0].msg_hdr, flags | maybe(MSG_PEEK));
  }
  close(ends[0]);
  close(ends[1]);
}

// The number means something only in the child.
static void take_from_child(void) {
  const int theirs = dup2(any(), HIGH + 100 + roll(100));
  const pid_t child = fork();
  if (child == 0) pause();
  close(theirs);
  const int pidfd = (int)syscall(SYS_pidfd_open, child, 0);
  maybe_close(syscall(SYS_pidfd_getfd, pidfd, theirs, 0));
  syscall(SYS_kcmp, getpid(), child, KCMP_FILE, any(), theirs);
  kill(child, SIGKILL);
  reap(child);
  maybe_close(pidfd);
}

static void mention(void) {
  struct pollfd watched[] = {{.fd = any(), .events = POLLOUT}, {.fd = 2 * HIGH, .events = POLLIN}};
  poll(watched, 2, 0);
  const int set = epoll_create(1);
  struct epoll_event event = {.events = EPOLLOUT, .data.fd = 2 * HIGH};
  epoll_ctl(set, EPOLL_CTL_ADD, any(), &event);
  epoll_wait(set, &event, 1, 0);
  close(set);
  fcntl(any(), F_GETFL);
}

static int work_in_child(void* unshares) {
  if (unshares && roll(2)) {
    unshare(CLONE_FILES);
  } else if (unshares) {
    syscall(SYS_close_range, 3, ~0U, RANGE_UNSHARE);
  }
  close(any());
  open("/dev/null", O_RDONLY | maybe(O_CLOEXEC));
  return 0;
}

static void clone_child(void) {
  static char stack[1 << 16];
  int pidfd = -1;
  reap(clone(work_in_child, stack + sizeof stack, maybe(CLONE_FILES) | maybe(CLONE_PIDFD) | SIGCHLD,
             roll(2) ? stack : NULL, &pidfd));
  maybe_close(pidfd);
}

struct supervised {
  sem_t is_filtered;
  int listener;
};

// The filter stays with this thread.
static void* ask_supervisor(void* shared) {
  struct supervised* const supervised = shared;
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof code / sizeof *code, code};
  supervised->listener =
      (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
  sem_post(&supervised->is_filtered);
  getppid();
  return NULL;
}

static void supervise(void) {
  struct supervised supervised;
  sem_init(&supervised.is_filtered, 0, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, ask_supervisor, &supervised);
  sem_wait(&supervised.is_filtered);
  struct seccomp_notif request = {0};
  if (ioctl(supervised.listener, SECCOMP_IOCTL_NOTIF_RECV, &request) == 0) {
    struct seccomp_notif_addfd gift = {
        .id = request.id, .srcfd = 0, .newfd_flags = maybe(O_CLOEXEC)};
    if (roll(2)) {
      gift.flags = SECCOMP_ADDFD_FLAG_SETFD;
      gift.newfd = HIGH + roll(100);
    }
    require(ioctl(supervised.listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) >= 0, "ADDFD");
    struct seccomp_notif_resp answer = {.id = request.id};
    ioctl(supervised.listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  pthread_join(thread, NULL);
  maybe_close(supervised.listener);
}

int main(int argc, char** argv) {
  static void (*const steps[])(void) = {open_files,
                                        open_at_stale_number,
                                        open_by_handle,
                                        make_anonymous,
                                        make_watchers,
                                        make_kernel_objects,
                                        open_queue,
                                        change_signal_mask,
                                        open_through_ioctls,
                                        accept_connection,
                                        copy,
                                        change_flags,
                                        close_some,
                                        pass,
                                        take_from_child,
                                        mention,
                                        clone_child,
                                        supervise};
  if (argc > 1) {
    srandom(atoi(argv[1]));
    wait_for_cue();
    for (int step = 0; step < STEPS; ++step) steps[roll(sizeof steps / sizeof *steps)]();
  }
  say(getpid());
  wait_for_cue();
  if (argc > 1) execl("/proc/self/exe", "descriptor_mix", NULL);
  return 0;
}
