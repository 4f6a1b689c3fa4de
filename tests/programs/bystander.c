// Scenes in which a tracer could be noticed by its command, or could harm another process.
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t terms;

static void count_term(int signal) { terms += signal == SIGTERM; }

// Makes a child of its own parent, and waits until that has been reaped.
static int sibling(void) {
  const long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
  if (pid == 0) _exit(0);
  while (kill((pid_t)pid, 0) == 0) usleep(1000);
  return pid < 0;
}

// Takes longer to shut down than an interrupted tracer would wait, then says how many SIGTERMs
// came.
static int shut_down(void) {
  signal(SIGTERM, count_term);
  close(4241);
  while (!terms) usleep(1000);
  for (int i = 0; i < 12; i++) usleep(50000);
  close(4242);
  printf("%d\n", terms);
  return 7;
}

// Starts a process with this pid that lives until stdin ends, and prints its wait status.
static int take_pid(pid_t pid) {
  struct clone_args args = {.exit_signal = SIGCHLD, .set_tid = (size_t)&pid, .set_tid_size = 1};
  const long child = syscall(SYS_clone3, &args, sizeof args);
  if (child == 0) _exit(getchar() != EOF);
  if (child < 0) return 1;
  puts("taken");
  fflush(stdout);
  int status = 0;
  wait(&status);
  printf("%d\n", status);
  return 0;
}

int main(int count, char** words) {
  if (count > 2) return take_pid(atoi(words[2]));
  return strcmp(words[1], "sibling") == 0 ? sibling() : shut_down();
}
