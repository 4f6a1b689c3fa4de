// Arguments in memory that is absent, long, odd or changing. Has a 32-bit twin.
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "scenario.h"

// A mapping of `text` that has no page table entry yet.
static const char* untouched(const char* text) {
  const int file = memfd_create("text", 0);
  require(write(file, text, strlen(text) + 1) > 0, "write");
  return mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0);
}

static void untouched_paths(long unused) {
  (void)unused;
  char* arguments[] = {"true", NULL};
  syscall(SYS_openat, AT_FDCWD, untouched("/untouched/open"), O_RDONLY);
  syscall(SYS_execve, untouched("/untouched/exec"), arguments, NULL);
  syscall(SYS_execve, untouched("/bin/true"), arguments, NULL);
}

static void bad_pointers(long address) {
  char empty[] = "";
  syscall(SYS_chdir, address);
  syscall(SYS_chdir, NULL);
  syscall(SYS_chdir, empty);
}

static void long_path(long length) {
  static char path[2 * PATH_MAX];
  for (long i = 0; i < length; ++i) path[i] = i % 10 == 0 ? '/' : 'p';
  syscall(SYS_chdir, path);
}

static void buffers_around(long limit) {
  char* bytes = memset(malloc(limit + 1), 'b', limit + 1);
  const int file = memfd_create("buffers", 0);
  for (long size = limit - 1; size <= limit + 1; ++size) {
    require(pwrite(file, bytes, size, 0) == size && pread(file, bytes, size, 0) == size, "file");
  }
  free(bytes);
}

static void control_bytes(long unused) {
  (void)unused;
  const char name[] = "a\033[m\r\n\x9b\xffz";
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path, name, sizeof name);
  prctl(PR_SET_NAME, name);
  const int server = socket(AF_UNIX, SOCK_STREAM, 0);
  require(bind(server, (struct sockaddr*)&address, sizeof address) == 0, "bind");
  require(listen(server, 1) == 0 && unlink(name) == 0, "listen");
  require(write(creat(name, 0600), name, sizeof name - 1) > 0, "write");
}

static void* open_fifo(void* path) {
  syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
  return NULL;
}

static void* read_fd_9(void* buffer) {
  syscall(SYS_read, 9, buffer, 16);
  return NULL;
}

// Two threads block, one with a path and one with a buffer; at the cue their page is overwritten,
// or unmapped, and the calls are let go.
static void pull_memory_away(long unmap) {
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int ends[2];
  pthread_t opener, reader;
  memcpy(page, "fifo", 5);
  require(pipe(ends) == 0 && dup2(ends[0], 9) == 9, "pipe");
  pthread_create(&opener, NULL, open_fifo, page);
  pthread_create(&reader, NULL, read_fd_9, page + 100);
  dprintf(1, "%p\n", page + 100);
  wait_for_cue();
  memcpy(page, "else", 5);
  if (unmap) munmap(page, 4096);
  require(open("fifo", O_WRONLY) >= 0 && write(ends[1], "data", 4) == 4, "release");
  pthread_join(opener, NULL);
  pthread_join(reader, NULL);
}

int main(int argc, char** argv) {
  const struct scenario scenarios[] = {{"untouched_paths", untouched_paths},
                                       {"bad_pointers", bad_pointers},
                                       {"long_path", long_path},
                                       {"buffers_around", buffers_around},
                                       {"control_bytes", control_bytes},
                                       {"pull_memory_away", pull_memory_away},
                                       {0}};
  return run_scenario(scenarios, argc, argv);
}
