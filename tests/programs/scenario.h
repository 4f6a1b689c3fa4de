// For traced programs that hold several scenarios and take their cues from a test.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct scenario {
  const char* name;
  void (*run)(long count);
};

static inline void require(int holds, const char* what) {
  if (holds) return;
  perror(what);
  _exit(2);
}

// Waits for a byte on stdin, or for its end.
static inline void wait_for_cue(void) {
  char byte;
  require(read(0, &byte, 1) >= 0, "read");
}

static inline void say(long number) { dprintf(1, "%ld\n", number); }

// Leaves `close(NUMBER) = -1 EBADF` in the trace.
static inline void mark(long number) { syscall(SYS_close, number); }

static inline void reap(pid_t child) { require(waitpid(child, NULL, 0) == child, "waitpid"); }

// Runs `PROGRAM SCENARIO [COUNT]`. The list ends with an empty entry.
static inline int run_scenario(const struct scenario* list, int argc, char** argv) {
  for (; argc > 1 && list->name; ++list) {
    if (strcmp(list->name, argv[1]) != 0) continue;
    list->run(argc > 2 ? atol(argv[2]) : 0);
    return 0;
  }
  return 2;
}
