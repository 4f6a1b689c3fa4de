// Does what each line of its input says, and answers with an empty line.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static void marked_call(void) { close(4242); }

static void fork_many(int count) {
  while (count-- > 0) {
    if (vfork() == 0) _exit(0);
    wait(NULL);
  }
}

// Each frame lies beyond pages of the stack that are not there.
__attribute__((noinline)) static void beyond_holes(int depth) {
  char untouched[3 * 4096];
  madvise((void*)(((size_t)untouched + 4095) & -4096UL), 2 * 4096UL, MADV_DONTNEED);
  if (depth > 1) {
    beyond_holes(depth - 1);
  } else {
    raise(SIGUSR1);
    marked_call();
    puts("");
    fflush(stdout);
    getchar();
  }
  __asm__ volatile("" : : "r"(untouched) : "memory");
}

static void do_nothing(int signal) { (void)signal; }

int main(void) {
  signal(SIGUSR1, do_nothing);
  setvbuf(stdin, NULL, _IONBF, 0);
  void* library = NULL;
  for (char line[4096]; fgets(line, sizeof line, stdin); puts(""), fflush(stdout)) {
    const char* verb = strtok(line, " \n");
    const char* object = strtok(NULL, "\n");
    if (!strcmp(verb, "call")) marked_call();
    if (!strcmp(verb, "holes")) beyond_holes(3);
    if (!strcmp(verb, "fork")) fork_many(atoi(object));
    if (!strcmp(verb, "exec")) execl(object, object, NULL);
    if (!strcmp(verb, "load")) library = dlopen(object, RTLD_NOW);
    if (!strcmp(verb, "unload")) dlclose(library);
    if (!strcmp(verb, "run")) ((void (*)(void))dlsym(library, object))();
  }
}
