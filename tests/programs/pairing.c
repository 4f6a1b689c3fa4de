// Calls whose entry and exit do not simply follow each other. Has a 32-bit twin.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>

#include "scenario.h"

static void* exec_again(void* left) {
  char count[24];
  snprintf(count, sizeof count, "%ld", (long)left);
  execl("/proc/self/exe", "pairing", "exec_from_thread", count, NULL);
  _exit(2);
}

// Says how many execs are left, and waits for a cue, at every 2,000th.
static void exec_from_thread(long left) {
  pthread_t worker;
  if (left % 2000 == 0) {
    say(left);
    wait_for_cue();
  }
  if (left == 0) return;
  require(pthread_create(&worker, NULL, exec_again, (void*)(left - 1)) == 0, "pthread_create");
  pause();
}

static void finish_spawn(long child) {
  if (child == 0) _exit(0);
  reap((pid_t)child);
  say(child);
}

static pid_t vfork_and_mark(long number) {
  const pid_t child = vfork();
  if (child == 0) {
    mark(number);
    _exit(0);
  }
  return child;
}

static void spawn_each_way(long number) {
  const uint64_t clone_arguments[8] = {[4] = SIGCHLD};
  finish_spawn(fork());
  finish_spawn(vfork_and_mark(number));
  finish_spawn(syscall(SYS_clone3, clone_arguments, sizeof clone_arguments));
}

static void vfork_children(long count) {
  while (count-- > 0) reap(vfork_and_mark(4242));
}

static void refused_by_seccomp(long error) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chdir, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog program = {4, filter};
  char path[] = "/refused";
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "seccomp");
  mark(4001);
  syscall(SYS_chdir, path);
  mark(4002);
}

static void on_signal(int number) {
  (void)number;
  require(write(1, "handled\n", 8) == 8, "write");
}

static void interrupted_read(long restart) {
  const struct sigaction action = {.sa_handler = on_signal, .sa_flags = restart ? SA_RESTART : 0};
  char byte;
  sigaction(SIGUSR1, &action, NULL);
  say(getpid());
  require(read(0, &byte, 1) == 1 || errno == EINTR, "read");
}

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {
      {"exec_from_thread", exec_from_thread}, {"spawn_each_way", spawn_each_way},
      {"vfork_children", vfork_children},     {"refused_by_seccomp", refused_by_seccomp},
      {"interrupted_read", interrupted_read}, {0}};
  return run_scenario(scenarios, argc, argv);
}
