// The status of files and file systems, and directory entries.
#include <sys/sysmacros.h>

#include "file_support.h"

static uint64_t buffer[512];

static void status(const char* name) {
  const int fd = open(name, O_PATH);
  SYS(stat, name, buffer);
  SYS(lstat, name, buffer);
  SYS(fstat, fd, buffer);
  SYS_WIDE(newfstatat, fstatat64, AT_FDCWD, name, buffer, AT_SYMLINK_NOFOLLOW);
  SYS(statx, fd, "", AT_EMPTY_PATH, 0x3ffff, buffer);
  SYS(statx, AT_FDCWD, name, AT_STATX_DONT_SYNC, STATX_BASIC_STATS, buffer);
#ifdef __i386__
  SYS(stat64, name, buffer);
  SYS(lstat64, name, buffer);
  SYS(fstat64, fd, buffer);
  SYS(oldstat, name, buffer);
  SYS(oldlstat, name, buffer);
  SYS(oldfstat, fd, buffer);
#endif
  close(fd);
}

static void file_system(const char* name) {
  const int fd = open(name, O_RDONLY);
  SYS(statfs, name, buffer);
  SYS(fstatfs, fd, buffer);
#ifdef __i386__
  SYS(statfs64, name, 84, buffer);
  SYS(fstatfs64, fd, 84, buffer);
  SYS(fstatfs64, fd, 88, buffer);
#endif
  close(fd);
}

static void entries(long number) {
  const int folder = open(".", O_RDONLY | O_DIRECTORY);
  SYS_NUMBER(number, folder, buffer, 1);
  SYS_NUMBER(number, folder, BAD_POINTER, 100);
  SYS_NUMBER(number, folder, buffer, 64);
  SYS_NUMBER(number, folder, buffer, sizeof buffer);
  SYS_NUMBER(number, folder, buffer, sizeof buffer);
  SYS_NUMBER(number, BAD_FD, NULL, -1);
  close(folder);
}

static void make_files(void) {
  const struct timespec times[] = {{1700000000, 123}, {0, 0}};
  close(create_file(LONG_NAME, "text"));
  require(chmod(LONG_NAME, 07654) == 0 && chown(LONG_NAME, 70000, 2) == 0 &&
              utimensat(AT_FDCWD, LONG_NAME, times, 0) == 0 && symlink(LONG_NAME, "link") == 0 &&
              mkdir("folder", 01777) == 0 && mknod("fifo", S_IFIFO, 0) == 0 &&
              mknod("socket", S_IFSOCK | 07, 0) == 0 &&
              mknod("char", S_IFCHR | 0600, makedev(1, 3)) == 0 &&
              mknod("block", S_IFBLK | 0600, makedev(240, 300)) == 0,
          "files");
}

int main(void) {
  enter_scratch_directory();
  enter_private_tmpfs();
  make_files();
  const char* const names[] = {"link", "folder", "fifo", "socket", "char", "block", "missing"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) status(names[i]);
  SYS(stat, "link", NULL);
  SYS(stat, "link", at_page_end(16));
  FOR_EACH_PATTERN(flags) SYS(statx, BAD_FD, "link", flags, flags, buffer);

  file_system(".");
  file_system("/proc");
  file_system("missing");
  struct stat folder;
  require(stat(".", &folder) == 0, "stat");
  SYS(ustat, folder.st_dev, buffer);
  SYS(ustat, -1, buffer);

  entries(__NR_getdents);
  entries(__NR_getdents64);
#ifdef __i386__
  const int listed = open(".", O_RDONLY | O_DIRECTORY);
  while (SYS(readdir, listed, buffer, 1) > 0) continue;
  SYS(readdir, BAD_FD, buffer, 0);
#endif
  return 0;
}
