// Shared by the programs that make calls on files.
#pragma once

#include "conformance.h"

// Between them, these tell every bit of a 32-bit set of flags from every other.
static const unsigned long FLAG_PATTERNS[] = {0,          0x80000000, 0xaaaaaaaa, 0xcccccccc,
                                              0xf0f0f0f0, 0xff00ff00, 0xffff0000, -1UL};

#define FOR_EACH_PATTERN(name)                                                                     \
  for (unsigned long index_ = 0, name;                                                             \
       index_ < sizeof FLAG_PATTERNS / sizeof *FLAG_PATTERNS && (name = FLAG_PATTERNS[index_], 1); \
       ++index_)

// A 64-bit argument, and the name of a call that has a second form on 32-bit ABIs.
#ifdef __i386__
#define WIDE(value) LOW(value), HIGH(value)
#define SYS_WIDE(narrow, wide, ...) SYS(wide, __VA_ARGS__)
#else
#define WIDE(value) (value)
#define SYS_WIDE(narrow, wide, ...) SYS(narrow, __VA_ARGS__)
#endif

#define LONG_NAME "a-name-that-is-longer-than-the-default-string-limit"
#define LARGE 0x123456789LL

struct wide_timespec {
  int64_t seconds, nanoseconds;
};

static inline int create_file(const char* name, const char* text) {
  const int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0644);
  require(fd >= 0 && write(fd, text, strlen(text)) >= 0 && lseek(fd, 0, SEEK_SET) == 0, name);
  return fd;
}

// For calls that depend on the kind of file system, or on how full it is.
static inline void enter_private_tmpfs(void) {
  isolate();
  require(mkdir("tmpfs", 0755) == 0 && mount("scratch", "tmpfs", "tmpfs", 0, "size=1m") == 0 &&
              chdir("tmpfs") == 0,
          "a tmpfs");
}
