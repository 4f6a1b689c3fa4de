// Runs two processes, "first" and "second", under one pid. In each, a worker calls getppid.
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void* work(void* unused) {
  prctl(PR_SET_NAME, "worker");
  getppid();
  return unused;
}

// Takes any pid if `pid` is 0.
static pid_t run(const char* name, pid_t pid) {
  prctl(PR_SET_NAME, name);
  struct clone_args arguments = {.exit_signal = SIGCHLD};
  if (pid) arguments.set_tid = (unsigned long)&pid, arguments.set_tid_size = 1;
  const pid_t child = syscall(SYS_clone3, &arguments, sizeof arguments);
  if (child == 0) {
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    pthread_join(worker, NULL);
    _exit(0);
  }
  waitpid(child, NULL, 0);
  return child;
}

int main(void) {
  const pid_t first = run("first", 0);
  printf("%d %d\n", first, run("second", first));
}
