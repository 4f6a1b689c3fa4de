// The program behind each release's recordings in tests/recordings. It is static, and touches no
// path of the machine's own.
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

#include "ring.h"

static struct {
  long balance;
  int lock;
} ledger;

static int ends[2];

static void pause_for(long milliseconds) {
  nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static void on_signal(int number) { (void)number; }

__attribute__((noinline)) static void wake_ledger(void) {
  syscall(SYS_futex, &ledger.lock, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
  ledger.balance++;
}

static void calls(long count) {
  char buffer[8];
  const int zero = open("/dev/zero", O_RDONLY);
  signal(SIGUSR1, on_signal);
  while (count-- > 0) {
    require(read(zero, buffer, sizeof buffer) == sizeof buffer, "read");
    require(open("/no/such/file", O_RDONLY) < 0, "open");
    wake_ledger();
  }
  kill(getpid(), SIGUSR1);
  close(zero);
}

static void* write_late(void* unused) {
  prctl(PR_SET_NAME, "writer");
  pause_for(120);
  require(write(ends[1], "late", 4) == 4, "write");
  return unused;
}

static void* exec_late(void* unused) {
  prctl(PR_SET_NAME, "successor");
  pause_for(120);
  execl("/sample", "sample", "calls", "1", NULL);
  return unused;
}

// One thread wakes the leader, and then another replaces the program while the leader waits.
static void threads(long unused) {
  pthread_t thread;
  char buffer[8];
  require(pipe(ends) == 0 && pthread_create(&thread, NULL, write_late, NULL) == 0, "a thread");
  require(read(ends[0], buffer, sizeof buffer) == 4 && pthread_join(thread, NULL) == 0, "read");
  require(pthread_create(&thread, NULL, exec_late, NULL) == 0, "a thread");
  require(read(ends[0], buffer, sizeof buffer) < unused, "the exec");
}

// The tracer, which is the parent, is stopped during the flood.
static void flood(long count) {
  const pid_t tracer = getppid();
  kill(tracer, SIGSTOP);
  pause_for(50);
  while (count-- > 0) mark(4001);
  kill(tracer, SIGCONT);
  pause_for(200);
  mark(4002);
}

static void* read_for_ever(void* unused) {
  char byte;
  prctl(PR_SET_NAME, "reader");
  require(read(ends[0], &byte, 1) == 1, "read");
  return unused;
}

// A call blocks long before the last ones are made.
static void hang(long count) {
  pthread_t thread;
  require(pipe(ends) == 0 && pthread_create(&thread, NULL, read_for_ever, NULL) == 0, "a thread");
  pause_for(150);
  for (long number = 0; number < count; number++) mark(5000 + number);
}

static void operations(long unused) {
  char buffer[8];
  struct ring ring = open_ring(4, 0);
  const int zero = run(&ring, OP(OPENAT, .fd = AT_FDCWD, .addr = at("/dev/zero")));
  require(run(&ring, OP(READ, .fd = zero, .addr = at(buffer), .len = 8)) == 8, "read");
  require(run(&ring, OP(CLOSE, .fd = 4242)) < unused && pipe(ends) == 0, "close");
  queue(&ring, OP(READ, .fd = ends[0], .addr = at(buffer), .len = 8));  // never completes
  run(&ring, OP(NOP));
}

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;

static void* audit(void* unused) {
  prctl(PR_SET_NAME, "audit");
  pthread_mutex_lock(&journal);
  pause_for(50);
  pthread_mutex_lock(&accounts);
  return unused;
}

static void deadlock(long unused) {
  pthread_t thread;
  pthread_mutex_lock(&accounts);
  require(pthread_create(&thread, NULL, audit, NULL) == unused, "a thread");
  pause_for(50);
  pthread_mutex_lock(&journal);
}

// Something for each report: a child that execs, a slow reply, a missing file and a leak.
static void service(long unused) {
  char buffer[8];
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == unused, "socketpair");
  const pid_t child = fork();
  if (child == 0) {
    require(read(ends[1], buffer, sizeof buffer) == 4, "read");
    pause_for(60);
    require(write(ends[1], "pong", 4) == 4, "write");
    execl("/sample", "sample", "calls", "1", NULL);
  }
  require(write(ends[0], "ping", 4) == 4 && read(ends[0], buffer, sizeof buffer) == 4, "a reply");
  require(open("/dev/zero", O_RDONLY) >= 0, "open");
  reap(child);
}

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {
      {"calls", calls},           {"threads", threads},   {"flood", flood},     {"hang", hang},
      {"operations", operations}, {"deadlock", deadlock}, {"service", service}, {0}};
  return run_scenario(scenarios, argc, argv);
}
