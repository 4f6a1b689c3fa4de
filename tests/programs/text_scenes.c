// text_scenes SCENE: calls whose lines the option and filter tests predict. Prints its pid first.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END = 40, WRITE_END = 41, CLOSED = 77 };

static void outcomes(void) {
  syscall(SYS_getpid);
  syscall(SYS_close, CLOSED);
  syscall(SYS_chdir, "/no/such/folder");
  syscall(SYS_chdir, "/");
}

static void data(void) {
  char buffer[64];
  syscall(SYS_write, WRITE_END, "hello world, this is\n\1\377", 23);
  syscall(SYS_read, READ_END, buffer, sizeof buffer);
  struct iovec pieces[] = {{"abc", 3}, {"de", 2}};
  syscall(SYS_writev, WRITE_END, pieces, 2);
}

static void ignore(int number) { (void)number; }

static void signals(void) {
  signal(SIGUSR1, ignore);
  signal(SIGUSR2, ignore);
  raise(SIGUSR1);
  raise(SIGUSR2);
  raise(SIGTERM);
}

static void child(void) {
  if (fork() == 0) {
    syscall(SYS_getpid);
    _exit(3);
  }
  wait(NULL);
  syscall(SYS_getpid);
}

// Acts on each byte of stdin, while the main thread reads the pipe.
static void* obey(void* unused) {
  for (char order; read(0, &order, 1) == 1;) {
    if (order == 'c') syscall(SYS_close, CLOSED);
    if (order == 'w') syscall(SYS_write, WRITE_END, "x", 1);
    if (order == 'e') execl("/bin/true", "true", NULL);
  }
  return unused;
}

static void threads(void) {
  pthread_t thread;
  char byte;
  pthread_create(&thread, NULL, obey, NULL);
  syscall(SYS_read, READ_END, &byte, 1);
}

int main(int argc, char** argv) {
  int ends[2];
  if (argc != 2 || pipe(ends) != 0) return 2;
  dup2(ends[0], READ_END);
  dup2(ends[1], WRITE_END);
  printf("%d\n", (int)syscall(SYS_gettid));
  fflush(stdout);
  if (strcmp(argv[1], "outcomes") == 0) outcomes();
  if (strcmp(argv[1], "data") == 0) data();
  if (strcmp(argv[1], "signals") == 0) signals();
  if (strcmp(argv[1], "child") == 0) child();
  if (strcmp(argv[1], "threads") == 0) threads();
  return 0;
}
