// `overflowing PLACE FRAME_BYTES` overflows a stack by recursion. Has a 32-bit twin.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "scenario.h"

enum { STACK_BYTES = 1 << 20 };

static volatile int goes_on = 1;

// Each frame is filled from its low end, which lies beyond the stack in the last one.
__attribute__((noinline)) static int dive(long bytes) {
  char* volatile frame = alloca(bytes);
  for (long at = 0; at < bytes; at += 512) frame[at] = 1;
  return goes_on ? dive(bytes) + frame[0] : 0;
}

static void on_main_thread(long bytes) { dive(bytes); }

static void* dive_in_thread(void* bytes) { return (void*)(long)dive((long)bytes); }

// Below the thread's guard page lies this much other memory, and then none.
static void run_thread(long bytes, size_t neighbour_bytes) {
  const size_t below = 8 << 20, page = getpagesize();
  char* const stack =
      (char*)mmap(NULL, below + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + below;
  require(
      mprotect(stack, STACK_BYTES, PROT_READ | PROT_WRITE) == 0 &&
          mprotect(stack - page - neighbour_bytes, neighbour_bytes, PROT_READ | PROT_WRITE) == 0,
      "mprotect");
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, STACK_BYTES);
  require(pthread_create(&thread, &attributes, dive_in_thread, (void*)bytes) == 0, "thread");
  pthread_join(thread, NULL);
}

static void on_thread(long bytes) { run_thread(bytes, 0); }
static void above_neighbour(long bytes) { run_thread(bytes, STACK_BYTES); }

static void handle_overflow(int signal) {
  (void)signal;
  mark(4242);
  _exit(0);
}

// Readable memory goes on above the handler's stack, so a copy of it ends only at its limit.
static void with_handler(long bytes) {
  static char memory[STACK_BYTES];
  memset(memory, 1, sizeof memory);
  const struct sigaction action = {.sa_handler = handle_overflow, .sa_flags = SA_ONSTACK};
  require(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = STACK_BYTES / 2}, NULL) == 0 &&
              sigaction(SIGSEGV, &action, NULL) == 0,
          "sigaltstack");
  dive(bytes);
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {{"main", on_main_thread},
                                              {"thread", on_thread},
                                              {"neighbour", above_neighbour},
                                              {"handler", with_handler},
                                              {}};
  setrlimit(RLIMIT_CORE, &(struct rlimit){});
  setrlimit(RLIMIT_STACK, &(struct rlimit){8 << 20, 8 << 20});
  return run_scenario(scenarios, argc, argv);
}
