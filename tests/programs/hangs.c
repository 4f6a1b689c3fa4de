// Gets stuck in the way that its argument names. Each thread is named for its part. 32-bit twin.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "scenario.h"

static pthread_mutex_t ledger, journal;
static pthread_barrier_t both_hold_one;
static int waits_with_timeout;

static pthread_t spawn(void* (*part)(void*), void* argument) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, part, argument) == 0, "pthread_create");
  return thread;
}

static void make_mutex(pthread_mutex_t* mutex, long kind) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if (kind == 1) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  if (kind == 2) pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  if (kind == 3) pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  if (kind == 4) pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(mutex, &attributes);
}

__attribute__((noinline)) static void* write_ledger(void* unused) {
  prctl(PR_SET_NAME, "writer");
  pthread_mutex_lock(&journal);
  pthread_barrier_wait(&both_hold_one);
  const struct timespec much_later = {time(NULL) + 1000, 0};
  waits_with_timeout ? pthread_mutex_timedlock(&ledger, &much_later) : pthread_mutex_lock(&ledger);
  return unused;
}

__attribute__((noinline)) static void* audit_journal(void* unused) {
  prctl(PR_SET_NAME, "audit");
  pthread_mutex_lock(&ledger);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(&journal);
  return unused;
}

static void deadlock(long kind) {
  make_mutex(&ledger, kind);
  make_mutex(&journal, 0);
  pthread_barrier_init(&both_hold_one, NULL, 2);
  const pthread_t writer = spawn(write_ledger, NULL);
  spawn(audit_journal, NULL);
  pthread_join(writer, NULL);
}

static void timed(long kind) {
  waits_with_timeout = 1;
  deadlock(kind);
}

static void across_processes(long unused) {
  (void)unused;
  struct {
    pthread_mutex_t mutexes[2];
    _Atomic int held;
  }* shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < 2; i++) make_mutex(&shared->mutexes[i], 4);
  const int is_child = fork() == 0;
  prctl(PR_SET_NAME, is_child ? "child" : "parent");
  pthread_mutex_lock(&shared->mutexes[is_child]);
  for (shared->held++; shared->held < 2;) continue;
  pthread_mutex_lock(&shared->mutexes[!is_child]);
}

static void* lock_ledger(void* unused) {
  pthread_mutex_lock(&ledger);
  return unused;
}

static void abandoned(long unused) {
  (void)unused;
  pthread_join(spawn(lock_ledger, NULL), NULL);
  lock_ledger(NULL);
}

static void crowd(long count) {
  lock_ledger(NULL);
  while (count-- > 0) spawn(lock_ledger, NULL);
  wait_for_cue();
}

static void* await_condition(void* unused) {
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&journal);
  pthread_cond_wait(&never, &journal);
  return unused;
}

static void* await_semaphore(void* unused) {
  sem_t empty;
  sem_init(&empty, 0, 0);
  sem_wait(&empty);
  return unused;
}

// A lock of another make, beside which a thread's id happens to lie where glibc keeps the owner.
static void* await_other_lock(void* unused) {
  int words[8] = {2, 0, getpid()};
  syscall(SYS_futex, words, 128, 2, NULL);
  return unused;
}

// Its bytes are those of a mutex that the main thread holds.
static void* await_lookalike(void* unused) {
  pthread_mutex_t copy = {.__data = {.__lock = 2, .__owner = getpid(), .__nusers = 1}};
  syscall(SYS_futex, &copy, 128, 2, NULL);
  return unused;
}

// After the lock of a FILE come a count and a pointer to the owner. Here the pointer's halves pass
// for a thread and its users, and what follows for a recursive kind.
static void* await_file(void* unused) {
  static int lock[16] = {1, 1, 0, 0x7f00, 1};
  lock[2] = getpid();
  FILE* file = fopen("/dev/null", "w");
  file->_lock = (void*)lock;
  flockfile(file);
  return unused;
}

static void lookalikes(long unused) {
  (void)unused;
  spawn(await_lookalike, NULL);
  pthread_join(spawn(await_file, NULL), NULL);
}

// The holder is the first process of a pid namespace, and so is the waiter if `nested` is set.
static void namesakes(long nested) {
  pthread_mutex_t* mutex =
      mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  make_mutex(mutex, 4);
  const int holds = fork() == 0;
  if (holds || nested) {
    require(unshare(CLONE_NEWPID) == 0, "unshare");
    if (fork() != 0) pause();
  }
  while (!holds && __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == 0) usleep(1000);
  prctl(PR_SET_NAME, holds ? "holder" : "waiter");
  pthread_mutex_lock(mutex);
  pause();
}

static void ownerless(long unused) {
  (void)unused;
  spawn(await_condition, NULL);
  spawn(await_semaphore, NULL);
  await_other_lock(NULL);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"deadlock", deadlock},     {"timed", timed},         {"processes", across_processes},
      {"abandoned", abandoned},   {"crowd", crowd},         {"ownerless", ownerless},
      {"lookalikes", lookalikes}, {"namesakes", namesakes}, {}};
  return run_scenario(scenarios, argc, argv);
}
