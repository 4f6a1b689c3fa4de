// A workload for seccomp profiles. One thread dies in rt_sigsuspend. With an argument it makes one
// further call, and prints the errno that it got.
#include <errno.h>
#include <pthread.h>
#include <sys/sysinfo.h>

#include "scenario.h"

static void* never_return(void* unused) {
  syscall(SYS_rt_sigsuspend, &(unsigned long long){0}, 8);
  return unused;
}

int main(int argc, char** argv) {
  (void)argv;
  pthread_t thread;
  require(pthread_create(&thread, NULL, never_return, NULL) == 0, "pthread_create");
  require(usleep(300000) == 0, "usleep");
  struct sysinfo facts;
  say(argc > 1 && sysinfo(&facts) != 0 ? errno : 0);
  return 0;
}
