// call_mix SEED [bare]: makes a random choice of harmless calls, and fails if one is refused. With
// "bare" it makes the syscalls that the vDSO would have spared it, as on a host without one. Has a
// 32-bit twin.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <time.h>

#include "scenario.h"

static bool is_bare;

static void read_clocks(void) {
  long long room[2];
  if (!is_bare) {
    struct timespec time;
    struct timeval day;
    require(!clock_gettime(CLOCK_MONOTONIC, &time) && !clock_getres(CLOCK_MONOTONIC, &time) &&
                !gettimeofday(&day, NULL),
            "clocks");
    return;
  }
  require(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, room) == 0, "clock_gettime");
  require(syscall(SYS_clock_getres, CLOCK_MONOTONIC, room) == 0, "clock_getres");
  require(syscall(SYS_gettimeofday, room, NULL) == 0, "gettimeofday");
#ifdef SYS_clock_gettime64
  require(syscall(SYS_clock_gettime64, CLOCK_MONOTONIC, room) == 0, "clock_gettime64");
#endif
#if defined(__x86_64__) || defined(__i386__)
  require(syscall(SYS_time, NULL) > 0 && syscall(SYS_getcpu, room, NULL, NULL) == 0, "time");
#endif
}

static void talk(void) {
  int ends[2];
  char byte = 0;
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && send(ends[0], &byte, 1, 0) == 1 &&
              recv(ends[1], &byte, 1, 0) == 1 && shutdown(ends[0], SHUT_WR) == 0,
          "sockets");
}

static void share_memory(void) {
  const int id = shmget(IPC_PRIVATE, 1, 0600);
  void* const memory = shmat(id, NULL, 0);
  require(shmctl(id, IPC_RMID, NULL) == 0 && shmdt(memory) == 0, "shared memory");
}

static void count_up(void) {
  const int id = semget(IPC_PRIVATE, 1, 0600);
  struct sembuf up = {.sem_op = 1};
  const int result = semop(id, &up, 1);
  require(semctl(id, 0, IPC_RMID) == 0 && result == 0, "semaphore");
}

static void use_file(void) {
  const int file = memfd_create("file", 0);
  require(!ftruncate(file, 1) && !flock(file, LOCK_EX) && !fchmod(file, 0600), "file");
}

static void write_back(void) {
  const int file = memfd_create("file", 0);
  require(!sync_file_range(file, 0, 0, 0) && !posix_fadvise(file, 0, 0, POSIX_FADV_NORMAL), "sync");
}

static void fail(void) { require(rmdir("") != 0 && errno == ENOENT, "rmdir"); }

static void on_signal(int number) { (void)number; }

static void take_signal(void) {
  require(signal(SIGUSR1, on_signal) != SIG_ERR && kill(getpid(), SIGUSR1) == 0, "signal");
}

static void* ask_name(void* unused) {
  struct utsname name;
  require(uname(&name) == 0, "uname");
  return unused;
}

// It spins, because whether pthread_join makes a call is a matter of timing.
static void in_thread(void) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, ask_name, NULL) == 0, "pthread_create");
  while (pthread_tryjoin_np(thread, NULL) != 0) continue;
}

static void in_child(void) {
  const pid_t child = fork();
  struct sysinfo machine;
  if (child == 0) _exit(sysinfo(&machine));
  int status = 1;
  require(waitpid(child, &status, 0) == child && status == 0, "child");
}

static void rest(void) { require(poll(NULL, 0, 1) == 0 && usleep(1) == 0, "rest"); }

int main(int argc, char** argv) {
  static void (*const steps[])(void) = {talk, share_memory, count_up,  use_file, write_back,
                                        fail, take_signal,  in_thread, in_child, rest};
  enum { KINDS = sizeof steps / sizeof *steps };
  require(argc > 1, "usage");
  srandom(atoi(argv[1]));
  is_bare = argc > 2;
  read_clocks();
  for (int step = 0; step < KINDS; ++step) steps[random() % KINDS]();
  return 0;
}
