// Calls made from known places; the argument names the scenario. Has a 32-bit twin.
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct queue {
  long length;
  pthread_mutex_t lock;
} queue = {0, PTHREAD_MUTEX_INITIALIZER};

struct bucket {
  char key[12];
  int count;
} table[8];

static volatile int marker = 4242;

APART void innermost(void) { close(marker); }

static inline __attribute__((always_inline)) void folded_in(void) {
  innermost();  // line: folded_in
}

APART void outer(void) {
  folded_in();  // line: outer
}

APART void on_signal(int number) {
  if (number) outer();
}

APART void* in_thread(void* unused) {
  outer();
  return unused;
}

APART void read_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
}

APART void recurse(int depth) {
  volatile char room[500];
  room[0] = (char)depth;
  depth ? recurse(depth - 1) : innermost();
  room[1] = room[0];
}

// Most of its frame is never touched, so those pages do not exist.
APART void sparse(void) {
  char room[40000];
  __asm__ volatile("" : : "r"(room));
  innermost();
}

APART void wait_on(void* word) {
  const struct timespec briefly = {0, 1000};
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, &briefly);
}

APART void busy(void) {
  for (int round = 0; round < 300; round++) {
    ((volatile struct bucket*)table)[3].count = round;
    close(marker);  // line: busy
  }
}

#if defined(__x86_64__)
APART void generate(void) {
  // push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
  static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
  void* page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%lx %zx compiled function\n", (unsigned long)page, sizeof code);
  fclose(map);
  puts(path);
  ((void (*)(void (*)(void)))page)(innermost);
}

// Each library is likely to be loaded where the last one was.
APART void call_libraries(char** paths) {
  for (; *paths; paths++) {
    void* library = dlopen(*paths, RTLD_NOW);
    ((void (*)(void))dlsym(library, "run"))();
    dlclose(library);
  }
}
#endif

// Faults at its first instruction on most CPUs, where an address less one would be another
// function.
APART void crash(volatile int* nowhere) { *nowhere = 1; }

APART void switch_context(void) {
  static char stack[1 << 16];
  static ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  there.uc_link = &here;
  makecontext(&there, outer, 0);
  swapcontext(&here, &there);
}

int main(int count, char** words) {
  const char* scenario = count > 1 ? words[1] : "";
  if (!strcmp(scenario, "plain")) {
    outer();
  } else if (!strcmp(scenario, "signal")) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
  } else if (!strcmp(scenario, "crash")) {
    prctl(PR_SET_DUMPABLE, 0);
    crash((int*)(long)(marker - 4242));
  } else if (!strcmp(scenario, "stray")) {
    prctl(PR_SET_DUMPABLE, 0);
    ((void (*)(void))(long)(marker - 4242))();
  } else if (!strcmp(scenario, "context")) {
    switch_context();
  } else if (!strcmp(scenario, "thread")) {
    pthread_t thread;
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
  } else if (!strcmp(scenario, "fork")) {
    fork() ? (void)wait(0) : outer();
  } else if (!strcmp(scenario, "exec")) {
    execl(words[2], words[2], "plain", (char*)0);
  } else if (!strcmp(scenario, "clock")) {
    read_clock();
  } else if (!strcmp(scenario, "deep")) {
    recurse(50);
  } else if (!strcmp(scenario, "sparse")) {
    sparse();
  } else if (!strcmp(scenario, "locks")) {
    for (int round = 0; round < marker % 10 + 3; round++) {
      wait_on(round < 3 ? (void*)&queue.lock : (void*)&table[3].count);
    }
  } else if (!strcmp(scenario, "busy")) {
    busy();
    outer();
  } else if (!strcmp(scenario, "wait")) {
    for (char byte; read(0, &byte, 1) == 1;) outer();
#if defined(__x86_64__)
  } else if (!strcmp(scenario, "generate")) {
    generate();
  } else if (!strcmp(scenario, "libraries")) {
    call_libraries(words + 2);
#endif
  }
  return 0;
}
