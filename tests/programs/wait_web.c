// Processes whose threads wait for each other as the arguments say. 32-bit twin.
//
// wait_web PROCESS... -- THREAD...
//   PROCESS  "PARENT TIMER": its parent's index, and whether it has an alarm with a handler.
//   THREAD   "PROCESS WAIT HOW A B FLAG". A is a thread or a process, or like B a mask of
//   processes.
//            A process's first thread is its main one. Each names itself "waits INDEX" as it
//            begins.
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>

#include "scenario.h"

enum { MOST = 16, LONG_TIME = 3600, PIPE_BYTES = 1 << 16 };

static struct {
  int parent, has_timer;
  pid_t pid;
} processes[MOST];

static struct part {
  int process, a, b, flag;
  char wait[16], how[16];
  int near, far[2];  // the waiter's descriptor, and those of the processes in A and in B
  pthread_mutex_t own_mutex, *mutex;
  pthread_t thread;
} parts[MOST];

static int process_count, part_count;
static struct {
  pthread_barrier_t all_hold;
  pthread_mutex_t mutexes[MOST];
} * shared;
static char bytes[PIPE_BYTES];

static int is(const char* word, const char* other) { return strcmp(word, other) == 0; }
static int waits_in(const struct part* part, const char* wait) { return is(part->wait, wait); }

static int checked(int result, const char* what) {
  require(result >= 0, what);
  return result;
}

static void make_mutex(struct part* part) {
  const int is_shared = parts[part->a].process != part->process;
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setpshared(&kind, is_shared);
  if (strstr(part->how, "recursive")) pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
  if (strstr(part->how, "checking")) pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
  if (strstr(part->how, "robust")) pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  if (strstr(part->how, "pi")) pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
  part->mutex = is_shared ? &shared->mutexes[part - parts] : &part->own_mutex;
  pthread_mutex_init(part->mutex, &kind);
}

static void lock(const struct part* part, int fd, int type, int waits) {
  struct flock64 range = {.l_type = type, .l_start = 10, .l_len = 10};
  const int command = is(part->how, "ofd") ? (waits ? F_OFD_SETLKW : F_OFD_SETLK)
                                           : (waits ? F_SETLKW64 : F_SETLK64);
  checked(is(part->how, "flock") ? flock(fd, type == F_WRLCK ? LOCK_EX : LOCK_SH)
                                 : fcntl64(fd, command, &range),
          "lock");
}

static void make_file(struct part* part) {
  char name[] = "lock-XXXXXX";
  part->near = checked(mkstemp(name), "mkstemp");
  for (int i = 0; i < 2; i++) {
    part->far[i] = checked(open(name, O_RDWR), "open");
    if (!is(part->how, "posix")) lock(part, part->far[i], F_RDLCK, 0);
  }
  unlink(name);
}

static void make_pipe(struct part* part, int is_written) {
  int ends[2];
  checked(pipe(ends), "pipe");
  part->near = ends[is_written];
  part->far[0] = ends[!is_written];
  if (!is_written) return;
  const int size = checked(fcntl(ends[1], F_SETPIPE_SZ, 1), "F_SETPIPE_SZ");
  checked(write(ends[1], bytes, size), "write");
}

static void make_connection(struct part* part, int family) {
  struct sockaddr_in address = {family, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = family == AF_UNIX ? sizeof(sa_family_t) : sizeof address;  // picks a name
  const int listener = socket(family, SOCK_STREAM, 0);
  checked(bind(listener, (void*)&address, size) | listen(listener, 1), "listen");
  size = sizeof address;
  getsockname(listener, (void*)&address, &size);
  part->near = socket(family, SOCK_STREAM, 0);
  checked(connect(part->near, (void*)&address, size), "connect");
  checked(poll(&(struct pollfd){listener, POLLIN}, 1, -1), "poll");
  part->far[0] = part->flag ? listener : checked(accept(listener, NULL, NULL), "accept");
  if (!part->flag) close(listener);
}

static void make_fifo(struct part* part) {
  char folder[] = "fifo-XXXXXX", name[32];
  snprintf(name, sizeof name, "%s/fifo", mkdtemp(folder));
  checked(mkfifo(name, 0600), "mkfifo");
  part->far[0] = open(name, O_RDWR);
  part->near = open(name, O_RDONLY);
}

static void make_terminal(struct part* part) {
  part->far[0] = checked(posix_openpt(O_RDWR | O_NOCTTY), "posix_openpt");
  unlockpt(part->far[0]);
  part->near = checked(open(ptsname(part->far[0]), O_RDWR | O_NOCTTY), "open");
  tcflow(part->near, TCOOFF);
}

// It stays in a socket that nobody reads.
static void put_in_flight(int fd) {
  union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof fd)];
  } control = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
  memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
  const struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof control};
  int ends[2];
  checked(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), "socketpair");
  checked(sendmsg(ends[0], &message, 0), "sendmsg");
}

static void prepare(struct part* part) {
  part->near = part->far[0] = part->far[1] = -1;
  if (waits_in(part, "mutex")) make_mutex(part);
  if (waits_in(part, "file")) make_file(part);
  if (waits_in(part, "empty") || waits_in(part, "full")) make_pipe(part, waits_in(part, "full"));
  if (waits_in(part, "unix")) make_connection(part, AF_UNIX);
  if (waits_in(part, "tcp")) make_connection(part, AF_INET);
  if (waits_in(part, "fifo")) make_fifo(part);
  if (waits_in(part, "terminal")) make_terminal(part);
  if (part->flag && (waits_in(part, "file") || waits_in(part, "empty") || waits_in(part, "full"))) {
    put_in_flight(part->far[0]);
  }
}

static void use_descriptor(const struct part* part) {
  const int fd = part->near;
  int spare[2];
  checked(pipe(spare), "pipe");
  if (is(part->how, "read")) checked(read(fd, bytes, 1), "read");
  if (is(part->how, "write")) checked(write(fd, bytes, 1), "write");
  if (is(part->how, "vmsplice")) vmsplice(fd, &(struct iovec){bytes, 1}, 1, 0);
  if (is(part->how, "sendfile")) sendfile(fd, open("/proc/self/exe", O_RDONLY), NULL, 1);
  if (is(part->how, "splice-from")) splice(fd, NULL, spare[1], NULL, 1, 0);
  if (is(part->how, "tee-from")) tee(fd, spare[1], 1, 0);
  checked(write(spare[1], bytes, 1), "write");
  if (is(part->how, "splice-to")) splice(spare[0], NULL, fd, NULL, 1, 0);
  if (is(part->how, "tee-to")) tee(spare[0], fd, 1, 0);
  if (is(part->how, "poll")) poll(&(struct pollfd){fd, POLLIN}, 1, -1);
  if (is(part->how, "select")) {
    fd_set set = {};
    FD_SET(fd, &set);
    pselect(fd + 1, &set, NULL, NULL, NULL, NULL);
  }
  if (is(part->how, "epoll")) {
    struct epoll_event event = {EPOLLIN};
    const int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, fd, &event);
    epoll_wait(set, &event, 1, -1);
  }
}

static void await_child(const struct part* part) {
  const pid_t child = processes[part->a].pid;
  siginfo_t info;
  if (is(part->how, "waitpid")) waitpid(child, NULL, 0);
  if (is(part->how, "waitid")) waitid(P_PID, child, &info, WEXITED);
  if (is(part->how, "pidfd")) waitid(P_PIDFD, syscall(SYS_pidfd_open, child, 0), &info, WEXITED);
  if (is(part->how, "any")) wait(NULL);
}

// The addresses of other threads' mutexes may lie about in its registers and its frame.
static void await_nobody(const struct part* part) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  pthread_mutex_lock(&mutex);
  if (is(part->how, "semaphore")) sem_wait(&semaphore);
  if (is(part->how, "condition")) pthread_cond_wait(&condition, &mutex);
  pause();
}

static void* lock_mutex(void* mutex) {
  pthread_mutex_lock(mutex);
  return NULL;
}

static void* play(void* argument) {
  const struct part* part = argument;
  for (const struct part* waiter = parts; waiter < parts + part_count; waiter++) {
    if (!waits_in(waiter, "mutex") || &parts[waiter->a] != part) continue;
    if (strstr(waiter->how, "orphan")) {
      pthread_t dying;
      pthread_create(&dying, NULL, lock_mutex, waiter->mutex);
      pthread_join(dying, NULL);
    }
    lock_mutex(waiter->mutex);
  }
  pthread_barrier_wait(&shared->all_hold);
  char name[16];
  snprintf(name, sizeof name, "waits %d", (int)(part - parts) % MOST);
  const struct timespec later = {time(NULL) + LONG_TIME, 0};
  prctl(PR_SET_NAME, name);
  if (waits_in(part, "mutex")) {
    part->flag ? pthread_mutex_timedlock(part->mutex, &later) : pthread_mutex_lock(part->mutex);
  } else if (waits_in(part, "join")) {
    const pthread_t other = parts[part->a].thread;
    part->flag ? pthread_timedjoin_np(other, NULL, &later) : pthread_join(other, NULL);
  } else if (waits_in(part, "file")) {
    lock(part, part->near, F_WRLCK, 1);
  } else if (waits_in(part, "child")) {
    await_child(part);
  } else if (waits_in(part, "nobody")) {
    await_nobody(part);
  } else {
    use_descriptor(part);
  }
  fprintf(stderr, "%s %s did not block\n", part->wait, part->how);
  _exit(2);
}

static void keep_own_descriptors(struct part* part, int self) {
  const int masks[2] = {part->a, part->b};
  if (part->process != self) close(part->near);
  for (int i = 0; i < 2; i++) {
    if (!(masks[i] >> self & 1)) close(part->far[i]);
  }
  // These are not inherited, and closing any descriptor of the file would drop them.
  for (int i = 0; i < 2; i++) {
    if (is(part->how, "posix") && masks[i] >> self & 1) lock(part, part->far[i], F_RDLCK, 0);
  }
}

static void do_nothing(int number) { (void)number; }

static void become(int self) {
  for (int child = self + 1; child < process_count; child++) {
    if (processes[child].parent != self) continue;
    processes[child].pid = checked(fork(), "fork");
    if (processes[child].pid == 0) self = child;
  }
  if (processes[self].has_timer) {
    signal(SIGALRM, do_nothing);
    alarm(LONG_TIME);
  }
  struct part* first = NULL;
  for (int i = 0; i < part_count; i++) keep_own_descriptors(&parts[i], self);
  for (struct part* part = parts; part < parts + part_count; part++) {
    if (part->process != self) continue;
    if (first) require(pthread_create(&part->thread, NULL, play, part) == 0, "pthread_create");
    if (!first) (first = part)->thread = pthread_self();
  }
  play(first);
}

int main(int argc, char** argv) {
  int at = 1;
  for (; !is(argv[at], "--"); at++, process_count++) {
    sscanf(argv[at], "%d %d", &processes[process_count].parent,
           &processes[process_count].has_timer);
  }
  for (at++; at < argc; at++) {
    struct part* part = &parts[part_count++];
    sscanf(argv[at], "%d %15s %15s %d %d %d", &part->process, part->wait, part->how, &part->a,
           &part->b, &part->flag);
  }
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_barrierattr_t across;
  pthread_barrierattr_init(&across);
  pthread_barrierattr_setpshared(&across, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&shared->all_hold, &across, part_count);
  for (int i = 0; i < part_count; i++) prepare(&parts[i]);
  become(0);
}
