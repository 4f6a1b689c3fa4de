// Reading, writing, copying and syncing.
#include <sys/uio.h>

#include "file_support.h"

static char buffer[300];

static void plain(int fd) {
  SYS(write, fd, LONG_NAME, sizeof LONG_NAME);
  SYS(pwrite64, fd, "abc", 3, WIDE(2));
  SYS(pread64, fd, buffer, sizeof buffer, WIDE(0));
  SYS(pread64, fd, buffer, 1, WIDE(LARGE));
  SYS(pread64, fd, BAD_POINTER, 1, WIDE(0));
  SYS(lseek, fd, -3, SEEK_END);
  SYS(read, fd, buffer, sizeof buffer);
  SYS(read, fd, NULL, 0);
  for (int whence = 0; whence < 6; ++whence) SYS(lseek, fd, 1, whence);
#ifdef __i386__
  int64_t position;
  SYS(_llseek, fd, HIGH(LARGE), LOW(LARGE), &position, SEEK_SET);
  SYS(_llseek, fd, -1, -1, &position, SEEK_SET);
#endif
}

// Unlike other offsets, these take two registers on every ABI.
#ifdef __i386__
#define SPLIT(value) WIDE(value)
#else
#define SPLIT(value) (value), 0
#endif

static void vectors(int fd) {
  const struct iovec out[] = {{"one", 3}, {NULL, 0}, {LONG_NAME, 40}};
  const struct iovec in[] = {{buffer, 2}, {buffer + 2, 100}, {buffer + 200, 5}};
  SYS(lseek, fd, 0, SEEK_SET);
  SYS(readv, fd, in, 3);
  SYS(readv, fd, in, 3);
  SYS(writev, fd, out, 3);
  SYS(pwritev, fd, out, 3, SPLIT(1));
  SYS(preadv, fd, in, 3, SPLIT(1));
  SYS(preadv, fd, in, 3, SPLIT(LARGE));
  SYS(pwritev2, fd, out, 1, SPLIT(-1LL), RWF_DSYNC);
  SYS(preadv2, fd, in, 2, SPLIT(2), 0);
  struct iovec many[40];
  for (int i = 0; i < 40; ++i) many[i] = (struct iovec){buffer + i, 1};
  SYS(preadv, fd, many, 40, SPLIT(0));
  SYS(writev, BAD_FD, many, 40);
  SYS(writev, BAD_FD, copy_to_page_end(out, sizeof *out), 2);
  SYS(readv, fd, BAD_POINTER, 1);
  SYS(readv, fd, in, 0);
}

static void copies(int fd) {
  const int target = create_file("target", "");
  int ends[2], more[2];
  SYS(pipe, ends);
  SYS(pipe2, ends, 0);
  SYS(pipe2, more, O_CLOEXEC | O_NONBLOCK);
  SYS(pipe, BAD_POINTER);
  long offset = 1;
  int64_t from = 2, to = 3;
  SYS(sendfile, target, fd, &offset, 4);
  SYS(sendfile, target, fd, &offset, 0);
  SYS(sendfile, target, fd, NULL, 4);
  SYS(sendfile, target, fd, BAD_POINTER, 4);
  SYS(sendfile, BAD_FD, fd, &offset, -1);
#ifdef __i386__
  SYS(sendfile64, target, fd, &from, 4);
  SYS(sendfile64, BAD_FD, fd, &(int64_t){LARGE}, 4);
#endif
  SYS(copy_file_range, fd, &from, target, &to, 5, 0);
  SYS(copy_file_range, fd, NULL, target, BAD_POINTER, 5, -1);
  SYS(splice, fd, &from, ends[1], NULL, 5, 0);
  SYS(tee, ends[0], more[1], 3, 2);
  SYS(splice, ends[0], NULL, target, &to, 5, 1);
  SYS(vmsplice, ends[1], (&(struct iovec){"spliced", 7}), 1, 0);
  SYS(vmsplice, ends[0], (&(struct iovec){buffer, 7}), 1, 0);
}

// Each succeeds on a file, and fails on a bad descriptor.
static void whole_file(int fd) {
  SYS(ftruncate, fd, 100);
  SYS(fallocate, fd, 0, WIDE(1), WIDE(200));
  SYS(readahead, fd, WIDE(LARGE), 100);
  SYS(fadvise64, fd, WIDE(LARGE), 100, POSIX_FADV_WILLNEED);
  SYS(fsync, fd);
  SYS(fdatasync, fd);
  SYS(syncfs, fd);
  SYS(sync_file_range, fd, WIDE(1), WIDE(LARGE), 2);
#ifdef __i386__
  SYS(ftruncate64, fd, WIDE(100));
  SYS(ftruncate64, fd, WIDE(LARGE));  // some kernels refuse this without O_LARGEFILE
  SYS(fadvise64_64, fd, WIDE(1), WIDE(LARGE), POSIX_FADV_DONTNEED);
#endif
  SYS(close, SYS(dup, fd));
  SYS(dup2, fd, 50);
  SYS(dup3, fd, 51, O_CLOEXEC);
}

static void failures(void) {
  SYS(pwrite64, BAD_FD, "abc", 3, WIDE(-1LL));
  SYS(read, BAD_FD, buffer, -1);
  SYS(preadv, BAD_FD, (&(struct iovec){buffer, 7}), 1, SPLIT(-1LL));
  SYS(pwritev, BAD_FD, NULL, 1, SPLIT(LARGE));
  SYS(truncate, "missing", -1);
  for (int advice = 0; advice < 7; ++advice) SYS(fadvise64, BAD_FD, WIDE(-1LL), -1, advice);
  FOR_EACH_PATTERN(flags) {
    SYS(preadv2, BAD_FD, NULL, 0, SPLIT(0), flags);
    SYS(splice, BAD_FD, NULL, BAD_FD, BAD_POINTER, 1, flags);
    SYS(fallocate, BAD_FD, flags, WIDE(-1LL), WIDE(-1LL));
    SYS(sync_file_range, BAD_FD, WIDE(-1LL), WIDE(-1LL), flags);
    SYS(close_range, BAD_FD, 1, flags);
    SYS(dup3, BAD_FD, 52, flags);
  }
  SYS(pwritev2, BAD_FD, NULL, 0, SPLIT(0), 1);
  SYS(tee, BAD_FD, BAD_FD, -1, -1);
  SYS(vmsplice, BAD_FD, BAD_POINTER, 1, -1);
  SYS(pipe2, NULL, -1);
}

int main(void) {
  enter_scratch_directory();
  enter_private_tmpfs();
  const int fd = create_file("file", "");
  plain(fd);
  vectors(fd);
  copies(fd);
  whole_file(fd);
  whole_file(BAD_FD);
  SYS(truncate, "file", 3);
#ifdef __i386__
  SYS(truncate64, "file", WIDE(LARGE));
  SYS(truncate64, "missing", WIDE(-1LL));
#endif
  SYS(close_range, 50, -1, 0);
  failures();
  SYS(sync);
  return 0;
}
