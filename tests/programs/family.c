// family SEED: makes two random families of processes, with random pids from a small range. The
// first is there when it says "ready", and the second starts on a cue. Each process is named by a
// serial number. It prints
//   born NAME PARENT'S_NAME   for the second family, as the kernel has it at the birth
//   used NAME NS NS           its CPU time before its last spin, and what such a spin takes
//   reaped NAME NS            its CPU time as wait4 tells it
// It must run in a pid namespace of its own.
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "scenario.h"

enum { FIRST_PID = 1000, PIDS = 70, FAMILY_SIZE = 25, MOST_THREADS = 8, SPIN_TURNS = 1000000 };

static unsigned dice;
static int* serials;  // shared
static int last_serial;
static pid_t root;
static bool is_first_family;
static int held[2];  // closed to let the first family end

static int roll(int sides) { return rand_r(&dice) % sides; }

static long long cpu_ns(void) {
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static void* spin(void* unused) {
  for (volatile int turn = 0; turn < SPIN_TURNS; turn = turn + 1) continue;
  return unused;
}

// Reading the clock brings the scheduler's total up to date, so the last spin is only predicted.
static void spin_and_exit(const char* name) {
  const long long before_ns = cpu_ns();
  spin(NULL);
  const long long after_ns = cpu_ns();
  dprintf(1, "used %s %lld %lld\n", name, after_ns, after_ns - before_ns);
  spin(NULL);
  _exit(0);
}

static void spin_in_threads(int count) {
  pthread_t threads[MOST_THREADS];
  for (int i = 0; i < count; ++i) pthread_create(&threads[i], NULL, spin, NULL);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static const char* name_of(pid_t pid) {
  static char name[32];
  snprintf(name, sizeof name, "/proc/%d/comm", pid);
  const int file = open(name, O_RDONLY);
  const ssize_t length = read(file, name, sizeof name);
  require(length > 0, "comm");
  close(file);
  name[length - 1] = 0;
  return name;
}

static void wait_for_end_of(int pipe_end) {
  char byte;
  require(read(pipe_end, &byte, 1) == 0, "read");
}

static void* make_child(void* as_sibling);

static void make_children(void) {
  for (int left = 1 + roll(3); left > 0 && *serials < last_serial; --left) {
    void* const as_sibling = roll(3) == 0 ? &dice : NULL;
    pthread_t thread;
    if (roll(3) != 0) {
      make_child(as_sibling);
    } else if (pthread_create(&thread, NULL, make_child, as_sibling) == 0) {
      pthread_join(thread, NULL);
    }
  }
}

// Its maker waits until `done` is closed, so no ancestor ends during a birth.
static void live(int done) {
  const int serial = __atomic_add_fetch(serials, 1, __ATOMIC_SEQ_CST);
  dice += serial;
  char name[16];
  snprintf(name, sizeof name, "n%d", serial);
  prctl(PR_SET_NAME, name);
  if (!is_first_family) dprintf(1, "born %s %s\n", name, name_of(getppid()));
  const bool waits_to_be_orphaned = !is_first_family && roll(4) == 0;
  if (waits_to_be_orphaned) close(done);
  while (waits_to_be_orphaned && getppid() != root) usleep(1000);
  if (roll(3) != 0) make_children();
  if (roll(3) == 0) spin_in_threads(1 + roll(MOST_THREADS));
  if (!waits_to_be_orphaned) close(done);
  if (is_first_family && roll(4) != 0) wait_for_end_of(held[0]);
  spin_and_exit(name);
}

static void* make_child(void* as_sibling) {
  int ends[2];
  require(pipe(ends) == 0, "pipe");
  long child = -1;
  for (int tries = 0; child < 0; ++tries) {
    const pid_t wanted = FIRST_PID + roll(PIDS + tries);
    struct clone_args arguments = {.flags = as_sibling ? CLONE_PARENT : 0,
                                   .exit_signal = as_sibling ? 0 : SIGCHLD,
                                   .set_tid = (unsigned long)&wanted,
                                   .set_tid_size = 1};
    child = syscall(SYS_clone3, &arguments, sizeof arguments);
    require(child >= 0 || errno == EEXIST, "clone3");
  }
  if (child == 0) {
    // Keeps none of its ancestors' pipes open.
    const int done = dup2(ends[1], held[1]);
    require(syscall(SYS_close_range, done + 1, ~0U, 0) == 0, "close_range");
    live(done);
  }
  close(ends[1]);
  wait_for_end_of(ends[0]);
  close(ends[0]);
  return NULL;
}

// No other process waits, so each figure is of one process alone.
static bool reap_one(int options) {
  siginfo_t ended = {0};
  if (waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT | options) != 0 || !ended.si_pid) return false;
  const char* const name = name_of(ended.si_pid);
  int status;
  struct rusage usage;
  require(wait4(ended.si_pid, &status, 0, &usage) > 0 && status == 0, name);
  timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
  dprintf(1, "reaped %s %lld\n", name,
          usage.ru_utime.tv_sec * 1000000000LL + usage.ru_utime.tv_usec * 1000LL);
  return true;
}

int main(int argc, char** argv) {
  require(argc == 2, "usage");
  dice = atoi(argv[1]);
  root = getpid();
  serials = mmap(NULL, sizeof *serials, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && pipe(held) == 0, "set-up");
  is_first_family = true;
  for (last_serial = FAMILY_SIZE; *serials < last_serial;) make_child(NULL);
  dprintf(1, "ready\n");
  wait_for_cue();
  dup2(0, held[1]);
  is_first_family = false;
  for (last_serial += 2 * FAMILY_SIZE; *serials < last_serial;) {
    make_child(NULL);
    while (reap_one(WNOHANG)) continue;
  }
  while (reap_one(0)) continue;
  return 0;
}
