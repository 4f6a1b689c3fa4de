// The native methods of NativeCycles.java. They use none of the arguments that JNI passes.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static int ends[2];

void Java_NativeCycles_lockMutex(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
}

int Java_NativeCycles_startChildThatWaitsForThisThread(void) {
  pthread_mutex_t* mutex =
      mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_mutexattr_t shared;
  pthread_mutexattr_init(&shared);
  pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(mutex, &shared);
  pthread_mutex_lock(mutex);
  if (pipe(ends) != 0) abort();
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NAME, "child");
    pthread_mutex_lock(mutex);
    _exit(1);
  }
  close(ends[1]);
  return child;
}

void Java_NativeCycles_readFromChild(void) {
  char byte;
  if (read(ends[0], &byte, 1) >= 0) abort();
}
