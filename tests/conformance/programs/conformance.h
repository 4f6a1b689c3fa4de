// Shared by the programs that make syscalls for strace and pfx-trace to compare. Each program is
// built for x86_64, i386 and arm64, runs as root in an empty folder, and must exit with 0.
#pragma once

#include <fcntl.h>
#include <grp.h>
#include <link.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "older_syscalls.h"
#include "recent_syscalls.h"

// SYS(openat, AT_FDCWD, "x", O_RDONLY) makes the raw call; the arguments left out are 0.
#define SYS(name, ...) SYS_NUMBER(__NR_##name __VA_OPT__(, ) __VA_ARGS__)
#define SYS_NUMBER(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
  make_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long make_call(long number, long a, long b, long c, long d, long e, long f) {
  return number == NOT_ON_THIS_ABI ? -1 : syscall(number, a, b, c, d, e, f);
}

// The two registers of a 64-bit argument on i386.
#define LOW(value) ((uint32_t)(uint64_t)(value))
#define HIGH(value) ((uint32_t)((uint64_t)(value) >> 32))

#define BAD_POINTER ((void*)0xbad0)
enum { BAD_FD = 4242, NOBODY = 65534, PAGE_BYTES = 4096 };

static inline void require(int holds, const char* what) {
  if (holds) return;
  perror(what);
  _exit(1);
}

// `size` zeroed bytes that end where an unmapped page begins. With fewer bytes than a struct
// has, this is a struct that is cut short.
static inline void* at_page_end(size_t size) {
  const size_t length = (size / PAGE_BYTES + 1) * PAGE_BYTES;
  // The hole has a mapped page after it and is too small for a later call of this function.
  char* start = mmap(NULL, length + 2 * PAGE_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  require(start != MAP_FAILED && munmap(start + length, PAGE_BYTES) == 0, "mmap");
  return start + length - size;
}

static inline void* copy_to_page_end(const void* bytes, size_t size) {
  return memcpy(at_page_end(size), bytes, size);
}

// For good: calls that would change the machine now fail.
static inline void drop_privilege(void) {
  require(setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
              setresuid(NOBODY, NOBODY, NOBODY) == 0,
          "dropping privilege");
}

// Mounts, the host name, IPC objects and the network become this process's own.
static inline void isolate(void) {
  require(unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWNET) == 0 &&
              mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0,
          "unshare");
}

static inline void in_child(void (*function)(void)) {
  const pid_t child = fork();
  if (child == 0) {
    function();
    _exit(0);
  }
  int status = 0;
  require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "a child");
}

// The check provides the folder and removes it; a run by hand gets a new one under /tmp.
static inline void enter_scratch_directory(void) {
  char name[] = "/tmp/pfx-scratch-XXXXXX";
  if (getenv("PFX_SCRATCH")) return;
  require(mkdtemp(name) && chmod(name, 0777) == 0 && chdir(name) == 0, "a scratch folder");
}

static int touch_segments(struct dl_phdr_info* image, size_t size, void* unused) {
  (void)size;
  (void)unused;
  for (int i = 0; i < image->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &image->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD) continue;
    const uintptr_t start = image->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
    for (uintptr_t page = start - start % PAGE_BYTES; page < end; page += PAGE_BYTES) {
      (void)*(const volatile char*)page;
    }
  }
  return 1;  // The program itself comes first, and its libraries do not matter.
}

// strace faults pages in and BPF cannot, so constants that the kernel never reads would differ.
__attribute__((constructor)) static void make_image_resident(void) {
  dl_iterate_phdr(touch_segments, NULL);
}
