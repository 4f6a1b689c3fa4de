// Plants one cause of delay, named by the argument. Prints the id of the thread that suffers it,
// then that of the thread that ends it, or 0.
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

#include "scenario.h"

static int ends[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int helper_id;

static void pause_ms(long ms) { nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL); }

// Returns 100 ms after the main thread has fallen asleep.
static void let_main_sleep(void) {
  char state = 0;
  while (state != 'S') {
    FILE* stat = fopen("/proc/self/stat", "r");
    require(stat && fscanf(stat, "%*d %*s %c", &state) == 1, "stat");
    fclose(stat);
  }
  pause_ms(100);
}

static void announce(void) {
  prctl(PR_SET_NAME, "helper");
  helper_id = gettid();
}

static void* hog(void* unused) {
  announce();
  while (helper_id) continue;
  return unused;
}

static void* write_late(void* unused) {
  announce();
  let_main_sleep();
  require(write(ends[1], "x", 1) == 1, "write");
  return unused;
}

static void* hold(void* unused) {
  pthread_mutex_lock(&mutex);
  announce();
  let_main_sleep();
  pthread_mutex_unlock(&mutex);
  return unused;
}

static void start(void* (*helper)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, helper, NULL);
  while (!helper_id) sched_yield();
}

static void connect_ends(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr* const any = (struct sockaddr*)&address;
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  ends[1] = socket(AF_INET, SOCK_STREAM, 0);
  require(!bind(listener, any, size) && !listen(listener, 1) &&
              !getsockname(listener, any, &size) && !connect(ends[1], any, size),
          "connect");
  ends[0] = accept(listener, NULL, NULL);
}

// A hog shares this thread's CPU, so every interrupt there finds a task to be mistaken for.
static void share_cpu_with_hog(void) {
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  require(!sched_setaffinity(0, sizeof one, &one), "affinity");
  start(hog);
}

int main(int count, char** words) {
  static char buffer[4 << 20];
  const char* cause = count > 1 ? words[1] : "";
  if (!strcmp(cause, "hog")) {
    share_cpu_with_hog();
    const int zeros = open("/dev/zero", O_RDONLY);
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + 5);
    for (int i = 0; i < 500; i++) require(pread(zeros, buffer, sizeof buffer, 0) > 0, "pread");
  } else if (!strcmp(cause, "timer")) {
    share_cpu_with_hog();
    pause_ms(100);
  } else if (!strcmp(cause, "mutex")) {
    start(hold);
    pthread_mutex_lock(&mutex);
  } else if (!strcmp(cause, "fsync")) {
    const int file = open("synced", O_WRONLY | O_CREAT, 0600);
    require(write(file, buffer, sizeof buffer) > 0 && !fsync(file), "fsync");
  } else {
    strcmp(cause, "tcp") ? require(!pipe(ends), "pipe") : connect_ends();
    start(write_late);
    require(read(ends[0], buffer, 1) == 1, "read");
  }
  say(gettid());
  say(helper_id);
}
