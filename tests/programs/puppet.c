// puppet: obeys lines on stdin, and answers each with the id of the thread that carried it out.
// A test recognises the calls by the unused descriptor N that they close. Has a 32-bit twin.
//
//   close N            name NAME      user UID
//   fork N             in a child
//   thread N NAME      in a new thread of that name
//   into N FOLDER      in a child that is born in that cgroup
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int number;
static const char* text;

static void* run_thread(void* tid) {
  prctl(PR_SET_NAME, text);
  close(number);
  *(long*)tid = gettid();
  return NULL;
}

static long in_thread(void) {
  long tid = -1;
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_thread, &tid) == 0) pthread_join(thread, NULL);
  return tid;
}

static long finish_child(long pid) {
  if (pid == 0) {
    close(number);
    _exit(0);
  }
  return pid > 0 ? waitpid((pid_t)pid, NULL, 0) : -1;
}

static long fork_into_cgroup(void) {
  struct clone_args args = {
      .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = open(text, O_PATH)};
  return syscall(SYS_clone3, &args, sizeof args);
}

static long obey(const char* verb, const char* operand) {
  if (!strcmp(verb, "fork")) return finish_child(fork());
  if (!strcmp(verb, "into")) return finish_child(fork_into_cgroup());
  if (!strcmp(verb, "thread")) return in_thread();
  if (!strcmp(verb, "name")) return prctl(PR_SET_NAME, operand) ? -1 : getpid();
  if (!strcmp(verb, "user")) return setuid(number) ? -1 : getpid();
  close(number);
  return getpid();
}

int main(void) {
  static char line[8192];
  while (fgets(line, sizeof line, stdin)) {
    const char* verb = strtok(line, " \n");
    const char* operand = strtok(NULL, " \n");
    if (!verb || !operand) return 2;
    number = atoi(operand);
    text = strtok(NULL, "\n");
    printf("%ld\n", obey(verb, operand));
    fflush(stdout);
  }
  return 0;
}
