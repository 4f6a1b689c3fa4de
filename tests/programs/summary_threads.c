// summary_threads [MODE]: makes a known number of calls from named threads.
//   (none)  "main" makes 100 getppid calls and 2 failed chdirs; a thread makes 30 getppid calls as
//           "early" and 20 as "late\033"; a child process, "child", makes 7. Prints the three ids.
//   exec    a thread makes 5 getppid calls and execs this program with no mode.
//   live    "waiter" waits for the end of stdin, while "ticker" and "failer" keep calling.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long worker_tid;

static void call_as(const char* name, int count) {
  prctl(PR_SET_NAME, name);
  while (count-- > 0) syscall(SYS_getppid);
}

static void* work(void* unused) {
  worker_tid = syscall(SYS_gettid);
  call_as("early", 30);
  call_as("late\033", 20);
  return unused;
}

static void* exec_again(void* path) {
  call_as("execer", 5);
  execl(path, path, (char*)NULL);
  _exit(2);
}

static void* tick(void* unused) {
  prctl(PR_SET_NAME, "ticker");
  while (usleep(1000) == 0) {
    for (int i = 0; i < 50; ++i) syscall(SYS_getppid);
  }
  return unused;
}

static void* fail(void* unused) {
  prctl(PR_SET_NAME, "failer");
  while (chdir("") != 0) usleep(5000);
  return unused;
}

static int run_live(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, tick, NULL);
  pthread_create(&thread, NULL, fail, NULL);
  prctl(PR_SET_NAME, "waiter");
  char byte;
  while (read(0, &byte, 1) == 1) continue;
  return 0;
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "live") == 0) return run_live();
  pthread_t thread;
  pthread_create(&thread, NULL, argc > 1 ? exec_again : work, argv[0]);
  pthread_join(thread, NULL);
  call_as("main", 100);
  if (chdir("") == 0 || chdir("/dev/null") == 0) return 2;
  const pid_t child = fork();
  if (child == 0) {
    call_as("child", 7);
    _exit(0);
  }
  waitpid(child, NULL, 0);
  printf("%d %ld %d\n", getpid(), worker_tid, child);
  return 0;
}
