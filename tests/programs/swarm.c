// Many tasks that are busy at once, so that a preemptible kernel preempts them inside the hooks.
// COUNT is how often each of them does its work.
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "ring.h"

enum { TASKS = 16, CHILD_STATUS = 7 };

static void in_processes(void (*work)(long count), long count) {
  for (int task = 0; task < TASKS; task++) {
    if (fork() != 0) continue;
    work(count);
    _exit(0);
  }
  while (wait(NULL) > 0) continue;
}

// Each result is its call's own argument, so a call that is shown with another's result stands out.
static void* seek(void* count) {
  const int file = open("/proc/self/exe", O_RDONLY);
  for (long place = 0; place < *(long*)count; place++) syscall(SYS_lseek, file, place, SEEK_SET);
  return NULL;
}

static void threads(long count) {
  pthread_t all[2 * TASKS];
  for (int task = 0; task < 2 * TASKS; task++) pthread_create(&all[task], NULL, seek, &count);
  for (int task = 0; task < 2 * TASKS; task++) pthread_join(all[task], NULL);
}

static void child(long unused) {
  (void)unused;
  mark(4242);
  _exit(CHILD_STATUS);
}

static void spawn(long count) {
  while (count-- > 0) {
    const pid_t pid = fork();
    if (pid == 0) execl("/proc/self/exe", "swarm", "child", NULL);
    reap(pid);
  }
}

static void children(long count) { in_processes(spawn, count); }

// Its children live until one of stdin's bytes or its end reaches each.
static void spawn_lasting(long count) {
  while (count-- > 0) {
    if (fork() == 0) {
      wait_for_cue();
      child(0);
    }
  }
  say(0);
  while (wait(NULL) > 0) continue;
}

static void lasting_children(long count) { in_processes(spawn_lasting, count); }

static void take(int number) { (void)number; }

static void signal_self(long count) {
  signal(SIGUSR1, take);
  while (count-- > 0) {
    kill(getpid(), SIGUSR1);
    kill(getpid(), SIGWINCH);  // ignored
  }
}

static void signals(long count) { in_processes(signal_self, count); }

static void work_and_nap(long count) {
  while (count-- > 0) {
    for (int call = 0; call < 50; call++) syscall(SYS_getppid);
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
  }
}

static void naps(long count) { in_processes(work_and_nap, count); }

static void submit_nops(long count) {
  struct ring ring = open_ring(4, 0);
  while (count-- > 0) run(&ring, OP(NOP));
}

static void operations(long count) { in_processes(submit_nops, count); }

// Reads a BPF map of its own for COUNT seconds.
static void map_reader(long count) {
  union bpf_attr map = {
      .map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 1 << 16, .max_entries = 1};
  static char value[1 << 16];
  const unsigned key = 0;
  union bpf_attr lookup = {.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof map),
                           .key = at(&key),
                           .value = at(value)};
  alarm(count);
  for (;;) require(syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof lookup) == 0, "lookup");
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {{"threads", threads},
                                              {"child", child},
                                              {"children", children},
                                              {"lasting_children", lasting_children},
                                              {"signals", signals},
                                              {"naps", naps},
                                              {"operations", operations},
                                              {"map_reader", map_reader},
                                              {}};
  return run_scenario(scenarios, argc, argv);
}
