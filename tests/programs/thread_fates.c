// Threads that block, stop and die in unusual ways.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "scenario.h"

static pthread_t spawn(void* (*run)(void*)) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, run, NULL) == 0, "pthread_create");
  return thread;
}

static void install_filter(unsigned test, unsigned number, unsigned action) {
  struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                               BPF_JUMP(BPF_JMP | test, number, 0, 1), BPF_STMT(BPF_RET, action),
                               BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0,
          "seccomp");
}

static void* call_forbidden(void* unused) {
  char path[] = "/forbidden";
  require(chdir(path) == 0, "a call that should have been fatal");
  return unused;
}

// Its path lies in a page of the executable that nothing has touched.
static void untouched(long unused) {
  (void)unused;
  static const char pages[1 << 20] = {[1 << 19] = '/', 'c', 'o', 'l', 'd'};
  install_filter(BPF_JEQ, SYS_chdir, SECCOMP_RET_ERRNO | EPERM);
  const char* path = pages + sizeof pages / 2;
  require(chdir(path) != 0, "a refusal");
  uint64_t entry = 0;
  const off_t place = (uintptr_t)path / getpagesize() * sizeof entry;
  require(pread(open("/proc/self/pagemap", O_RDONLY), &entry, sizeof entry, place) > 0, "pagemap");
  require(!(entry >> 63), "a page that is still absent");
}

static void kill_thread(long unused) {
  (void)unused;
  install_filter(BPF_JEQ, SYS_chdir, SECCOMP_RET_KILL_THREAD);
  pthread_join(spawn(call_forbidden), NULL);
  // The join ends early in the thread's exit, and until that is over it would take on our status.
  for (struct stat tasks; stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3;) usleep(1000);
}

static void kill_process(long unused) {
  (void)unused;
  install_filter(BPF_JEQ, SYS_chdir, SECCOMP_RET_KILL_PROCESS);
  call_forbidden(NULL);
}

static void strict(long unused) {
  (void)unused;
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
  call_forbidden(NULL);
}

static void* read_stdin(void* unused) {
  for (char byte; read(0, &byte, 1) > 0;) continue;
  return unused;
}

// Three threads read stdin. The leader blocks the signal `number`, if that is given.
static void readers(long number) {
  spawn(read_stdin);
  spawn(read_stdin);
  sigset_t blocked;
  sigemptyset(&blocked);
  if (number) sigaddset(&blocked, (int)number);
  pthread_sigmask(SIG_BLOCK, &blocked, NULL);
  read_stdin(NULL);
}

// A child sends itself SIGTSTP, in a new session or only a new group. Prints whether it stopped.
static void suspend(long new_session) {
  const pid_t child = fork();
  if (child == 0) {
    require((new_session ? setsid() : setpgid(0, 0)) >= 0, "a new group");
    signal(SIGTSTP, SIG_DFL);
    _exit(raise(SIGTSTP));
  }
  int status = 0;
  waitpid(child, &status, WUNTRACED);
  say(WIFSTOPPED(status));
  if (WIFSTOPPED(status) && kill(child, SIGCONT) == 0) reap(child);
}

// Blocks in a writev to a full pipe. One buffer is in a mapped page that was never touched, whose
// address it prints.
static void untouched_write(long unused) {
  (void)unused;
  static char filling[1 << 16];
  const int file = open("file", O_RDWR | O_CREAT, 0600);
  int ends[2] = {-1, -1};
  require(write(file, "untouched", 9) == 9 && pipe2(ends, O_NONBLOCK) == 0, "a file and a pipe");
  while (write(ends[1], filling, sizeof filling) > 0) continue;
  fcntl(ends[1], F_SETFL, 0);
  char* page = mmap(NULL, 9, PROT_READ, MAP_SHARED, file, 0);
  char touched[] = "touched";
  say((long)page);
  wait_for_cue();
  require(writev(ends[1], (struct iovec[]){{touched, 7}, {page, 9}}, 2) < 0, "writev");
}

static pthread_barrier_t all_called;

static void* call_and_idle(void* unused) {
  getppid();
  pthread_barrier_wait(&all_called);
  for (;;) pause();
  return unused;
}

// Runs processes whose eight threads each call getppid and then all die at once.
static void group_exits(long count) {
  wait_for_cue();
  while (count--) {
    const pid_t child = fork();
    if (child == 0) {
      pthread_barrier_init(&all_called, NULL, 9);
      for (int i = 0; i < 8; i++) spawn(call_and_idle);
      pthread_barrier_wait(&all_called);
      _exit(0);
    }
    reap(child);
  }
  say(0);
  wait_for_cue();
}

enum { FIRST_UNKNOWN = 2000, UNKNOWN_CALLS = 250 };

static void* make_unknown_calls(void* unused) {
  for (int i = 0; i < UNKNOWN_CALLS; i++) syscall(FIRST_UNKNOWN + i);
  return unused;
}

// At each cue, 20 threads in turn leave 250 rows each in the kernel's summary.
static void many_rows(long unused) {
  (void)unused;
  install_filter(BPF_JGE, FIRST_UNKNOWN, SECCOMP_RET_ERRNO | 38);
  for (char cue; read(0, &cue, 1) == 1; say(0)) {
    for (int i = 0; i < 20; i++) pthread_join(spawn(make_unknown_calls), NULL);
  }
}

// At the cue, fills the tracer's buffer with forks and exits. Then a child that it had started
// before ends, and it becomes the program "second", which makes a call at the next cue.
static void exec_in_a_flood(long count) {
  wait_for_cue();
  const pid_t elder = fork();
  if (elder == 0) _exit(pause());
  for (volatile long left = count; left; left--) {
    const pid_t child = vfork();
    if (child == 0) _exit(0);
    reap(child);
  }
  kill(elder, SIGKILL);
  reap(elder);
  say(elder);
  execl("./second", "second", "mark_at_cue", NULL);
}

static void mark_at_cue(long unused) {
  (void)unused;
  say(0);
  wait_for_cue();
  mark(4001);
  wait_for_cue();
}

int main(int argc, char** argv) {
  static const struct scenario list[] = {{"kill_thread", kill_thread},
                                         {"untouched", untouched},
                                         {"kill_process", kill_process},
                                         {"strict", strict},
                                         {"readers", readers},
                                         {"suspend", suspend},
                                         {"untouched_write", untouched_write},
                                         {"group_exits", group_exits},
                                         {"many_rows", many_rows},
                                         {"exec_in_a_flood", exec_in_a_flood},
                                         {"mark_at_cue", mark_at_cue},
                                         {0}};
  return run_scenario(list, argc, argv);
}
