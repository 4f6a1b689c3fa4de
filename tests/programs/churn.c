// churn KIND COUNT [FOLDER]: makes ever new processes, threads, names or executables, one at a
// time.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXECUTABLES = 400 };  // more than the tracer remembers

static void* work(void* unused) {
  close(open("/dev/null", O_RDONLY));
  return unused;
}

static void new_process(const char* program) {
  if (fork() == 0) {
    if (program) execl(program, program, NULL);
    work(NULL);
    _exit(program != NULL);
  }
  int status = 0;
  if (wait(&status) < 0 || status != 0) exit(1);
}

static void new_thread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, NULL) != 0) exit(1);
  pthread_join(thread, NULL);
}

static void new_name(int round) {
  char name[32];
  snprintf(name, sizeof name, "name-%d", round);
  prctl(PR_SET_NAME, name);
  close(open(name, O_RDONLY));
}

// The folder is on the file system of this program, which is linked into it under another name.
static void new_executable(const char* self, const char* folder, int round) {
  char path[4096];
  snprintf(path, sizeof path, "%s/program-%d", folder, round % EXECUTABLES);
  if (link(self, path) != 0) exit(1);
  new_process(path);
  unlink(path);
}

int main(int count, char** words) {
  work(NULL);
  for (int round = 0; count > 2 && round < atoi(words[2]); round++) {
    if (!strcmp(words[1], "processes")) new_process(NULL);
    if (!strcmp(words[1], "threads")) new_thread();
    if (!strcmp(words[1], "names")) new_name(round);
    if (!strcmp(words[1], "executables")) new_executable(words[0], words[3], round);
  }
}
