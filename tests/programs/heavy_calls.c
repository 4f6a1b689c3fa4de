// Calls that give the tracer as much work as one call can. Each scenario prints the least CPU time,
// in microseconds, that its call took in three tries.
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

#include "scenario.h"

enum { FILES = 1000, VECTORS = 1024, MESSAGES = 64, MIB = 1 << 20 };

static long cpu_us(void) {
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static void time_call(void (*call)(void)) {
  long least = LONG_MAX;
  for (int i = 0; i < 3; i++) {
    const long before = cpu_us();
    call();
    const long used = cpu_us() - before;
    if (used < least) least = used;
    usleep(100000);  // for the tracer to empty its buffer
  }
  say(least);
}

// Opens descriptors 3 and up on a file that lies `depth` folders down.
static void open_files(long depth) {
  for (long i = 0; i < depth; i++) {
    mkdir("d", 0700);
    require(chdir("d") == 0, "chdir");
  }
  for (int i = 0; i < FILES; i++) require(open("f", O_RDWR | O_CREAT, 0600) == 3 + i, "open");
}

static void remove_files(long depth) {
  unlink("f");
  for (long i = 0; i < depth; i++) require(chdir("..") == 0 && rmdir("d") == 0, "rmdir");
}

static void select_all(void) {
  fd_set sets[3] = {0};
  for (int i = 0; i < 3 * FILES; i++) FD_SET(3 + i % FILES, &sets[i / FILES]);
  pselect(3 + FILES, &sets[0], &sets[1], &sets[2], &(struct timespec){0}, NULL);
}

static void poll_all(void) {
  static struct pollfd entries[FILES];
  for (int i = 0; i < FILES; i++) entries[i] = (struct pollfd){3 + i, POLLIN, 0};
  ppoll(entries, FILES, &(struct timespec){0}, NULL);
}

static void deep_select(long depth) {
  open_files(depth);
  time_call(select_all);
  remove_files(depth);
}

static void deep_poll(long depth) {
  open_files(depth);
  time_call(poll_all);
  remove_files(depth);
}

static struct iovec vectors[VECTORS];
static char* memory;

// The descriptor is bad, so the kernel does no work of its own.
static void send_all(void) {
  static struct mmsghdr messages[MESSAGES];
  for (int i = 0; i < MESSAGES; i++) {
    messages[i].msg_hdr = (struct msghdr){.msg_iov = vectors, .msg_iovlen = VECTORS};
  }
  sendmmsg(-1, messages, MESSAGES, 0);
}

static void map_memory(long touched) {
  memory = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (touched) memset(memory, 'a', MIB);
}

// If the buffers were never touched, each read of them is a page fault.
static void messages(long touched) {
  map_memory(touched);
  for (int i = 0; i < VECTORS; i++) vectors[i] = (struct iovec){memory, MIB};
  time_call(send_all);
}

static void exec_all(void) {
  static char* words[4096];
  for (int i = 0; i < 4095; i++) words[i] = memory;
  execve("/no/such/file", words, words);
}

static void arguments(long touched) {
  map_memory(touched);
  time_call(exec_all);
}

static sem_t written;

static void* write_and_idle(void* unused) {
  require(write(-1, memory, MIB) < 0, "write");
  sem_post(&written);
  for (;;) pause();
  return unused;
}

// At each cue, another thread writes 1 MiB and then idles.
static void idle_writers(long count) {
  map_memory(1);
  sem_init(&written, 0, 0);
  for (pthread_t thread; count--; sem_wait(&written)) {
    wait_for_cue();
    require(pthread_create(&thread, NULL, write_and_idle, NULL) == 0, "pthread_create");
  }
  wait_for_cue();
}

int main(int argc, char** argv) {
  static const struct scenario list[] = {{"select", deep_select},        {"poll", deep_poll},
                                         {"messages", messages},         {"arguments", arguments},
                                         {"idle_writers", idle_writers}, {0}};
  return run_scenario(list, argc, argv);
}
