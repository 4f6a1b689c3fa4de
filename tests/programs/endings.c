// Ends in the way that its argument names. A 32-bit twin is built.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int* volatile bad_address = (int*)0x1230;
static volatile int goes_deeper = 1;

__attribute__((noinline)) static void write_to_bad_address(void) { *bad_address = 1; }

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static int recurse(void) {
  volatile char frame[256] = {1};
  return (goes_deeper ? recurse() : 0) + frame[0];
}

static void raise_again(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

static void answer_mkdirat_with(unsigned action) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mkdirat, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void* miss_files(void* thread) {
  for (int round = 0; round < 100; round++) {
    char path[64];
    snprintf(path, sizeof path, "gone/%ld/file", (long)thread % 4);
    open(path, O_WRONLY);
  }
  return NULL;
}

int main(int count, char** words) {
  const char* const way = count > 1 ? words[1] : "";
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (!strcmp(way, "handled-fault")) signal(SIGSEGV, raise_again);
  if (strstr(way, "fault")) write_to_bad_address();
  if (!strcmp(way, "abort")) abort();
  if (!strcmp(way, "overflow")) {
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    return recurse();
  }
  if (!strcmp(way, "wait")) {
    signal(SIGTERM, raise_again);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    pause();
  }
  if (strstr(way, "seccomp")) {
    answer_mkdirat_with(strstr(way, "kill") ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM);
    char name[] = "refused";
    link(".", "linked");  // the kernel's own EPERM
    mkdirat(AT_FDCWD, name, 0700);
  }
  if (strstr(way, "pieces")) {
    const struct iovec pieces[] = {{"first\nla", 8}, {"", 0}, {"st \033[2J", 7}};
    return writev(STDERR_FILENO, pieces, 3) + write(STDERR_FILENO, "words\n\n", 7) +
           write(STDOUT_FILENO, "output\n", 7);
  }
  if (!strcmp(way, "threads")) {
    pthread_t threads[64];
    for (long index = 0; index < 64; index++)
      pthread_create(&threads[index], NULL, miss_files, (void*)index);
    for (int index = 0; index < 64; index++) pthread_join(threads[index], NULL);
  }
  if (!strcmp(way, "flood")) {
    for (int index = 0; index < 50000; index++) {
      char path[300];
      snprintf(path, sizeof path, "%0250d", index);
      open(path, O_RDONLY);
    }
    open(".", O_WRONLY | O_CREAT | O_TRUNC, 0);
    return execl("/dev/null", "null", NULL) != 0;
  }
  return 0;
}
