// Opening files, and calls on their names, owners and times.
#include <linux/openat2.h>
#include <sys/sysmacros.h>

#include "file_support.h"

static char buffer[300];

static void opening(void) {
  SYS(umask, 022);
  SYS(close, SYS(creat, "file", 0644));
  SYS(creat, "missing/file", 0177777);
  SYS(close, SYS(openat, AT_FDCWD, "file", O_CREAT | O_WRONLY, 0644));
  SYS(close, SYS(open, "file", O_RDWR | O_APPEND));
  SYS(close, SYS(openat, AT_FDCWD, ".", O_TMPFILE | O_WRONLY, 0));
  SYS(open, NULL, O_CREAT, 04755);
  FOR_EACH_PATTERN(flags) {
    SYS(openat, BAD_FD, "file", flags, 0600);
    const struct open_how how = {(long)flags, flags & 0777, (long)flags};
    SYS(openat2, BAD_FD, "file", &how, sizeof how);
  }
  uint64_t how[5] = {O_RDONLY, 0, RESOLVE_BENEATH};
  SYS(close, SYS(openat2, AT_FDCWD, "file", how, 24));
  SYS(close, SYS(openat2, AT_FDCWD, "file", how, sizeof how));
  how[0] = O_CREAT;
  how[4] = 7;
  SYS(openat2, AT_FDCWD, "file", how, sizeof how);
  SYS(openat2, AT_FDCWD, "file", how, 23);
  SYS(openat2, AT_FDCWD, "file", NULL, 24);
  SYS(openat2, AT_FDCWD, "file", at_page_end(16), 24);
  SYS(openat2, AT_FDCWD, "file", at_page_end(24), 32);
}

static void handles(int folder) {
  struct {
    uint32_t bytes, type;
    char body[200];
  } handle = {0};
  int64_t mount_id = 0;
  SYS(name_to_handle_at, folder, "file", &handle, &mount_id, 0);
  handle.bytes = 128;
  SYS(name_to_handle_at, folder, "missing", &handle, &mount_id, 0);
  SYS(name_to_handle_at, folder, "file", &handle, &mount_id, AT_SYMLINK_FOLLOW);
  SYS(name_to_handle_at, folder, "file", &handle, &mount_id, 0);
  SYS(close, SYS(open_by_handle_at, folder, &handle, O_RDONLY | O_CLOEXEC));
  SYS(close, SYS(open_by_handle_at, AT_FDCWD, &handle, O_PATH));
  SYS(open_by_handle_at, BAD_FD, copy_to_page_end(&handle, 8), 0);
  SYS(open_by_handle_at, BAD_FD, BAD_POINTER, 0);
  memset(handle.body, 'h', sizeof handle.body);
  handle.bytes = sizeof handle.body;
  SYS(open_by_handle_at, BAD_FD, &handle, 0);
  FOR_EACH_PATTERN(flags) SYS(name_to_handle_at, BAD_FD, "file", NULL, &mount_id, flags);
}

// With a name that exists these succeed; with one in a missing folder they fail.
static void names(int folder, const char* name, const char* fresh) {
  SYS(access, name, R_OK | W_OK);
  SYS(faccessat, folder, name, F_OK);
  SYS(faccessat2, folder, name, R_OK, AT_EACCESS);
  SYS(link, name, fresh);
  SYS(unlink, fresh);
  SYS(linkat, folder, name, AT_FDCWD, fresh, AT_SYMLINK_FOLLOW);
  SYS(rename, fresh, "second");
  SYS(renameat, folder, "second", AT_FDCWD, "third");
  SYS(renameat2, AT_FDCWD, "third", folder, fresh, 1);
  SYS(unlinkat, folder, fresh, 0);
  SYS(symlink, LONG_NAME, fresh);
  SYS(readlink, fresh, buffer, sizeof buffer);
  SYS(readlinkat, folder, fresh, buffer, 4);
  unlink(fresh);
  SYS(symlinkat, name, folder, fresh);
  unlink(fresh);
  SYS(mkdir, fresh, 0700);
  SYS(rmdir, fresh);
  SYS(mkdirat, folder, fresh, 01777);
  SYS(unlinkat, folder, fresh, AT_REMOVEDIR);
  SYS(mknod, fresh, S_IFIFO | 0600, 5);
  unlink(fresh);
  SYS(mknodat, folder, fresh, S_IFCHR | 0600, makedev(1, 3));
  unlink(fresh);
}

static void attributes(int fd, const char* name) {
  SYS(chmod, name, 06755);
  SYS(fchmod, fd, 0);
  SYS(fchmodat, AT_FDCWD, name, 0600);
  SYS(fchmodat2, AT_FDCWD, name, 0644, AT_SYMLINK_NOFOLLOW);
  SYS(chown, name, 1, -1);
  SYS(lchown, name, 0xffff, 0x10002);
  SYS(fchown, fd, -1, -2);
  SYS(fchownat, fd, "", 0, 0, AT_EMPTY_PATH);
  const long seconds[] = {1700000000, -1};
  const long times[] = {1700000000, 5, 0, 999999};
  SYS(utime, name, seconds);
  SYS(utimes, name, times);
  SYS(futimesat, AT_FDCWD, name, times);
  SYS(utimensat, AT_FDCWD, name, times, AT_SYMLINK_NOFOLLOW);
  SYS(utimensat, fd, NULL, ((long[]){1, UTIME_NOW, 0, UTIME_OMIT}), 0);
#ifdef __i386__
  SYS(chown32, name, 0x10002, -1);
  SYS(lchown32, name, 0xffff, 0);
  SYS(fchown32, fd, -1, -2);
  const struct wide_timespec wide[] = {{LARGE, 7}, {0, UTIME_OMIT}};
  SYS(utimensat_time64, AT_FDCWD, name, wide, 0);
#endif
}

static void odd_arguments(void) {
  SYS(utime, "file", NULL);
  SYS(utime, "file", BAD_POINTER);
  SYS(utimes, "file", NULL);
  SYS(utimes, "file", ((long[]){0, 0, 1, 1000000}));
  SYS(utimes, "file", at_page_end(2 * sizeof(long)));
  SYS(utimensat, AT_FDCWD, "file", ((long[]){-1, 1, 1, -1}), 0);
  SYS(utimensat, AT_FDCWD, "file", at_page_end(2 * sizeof(long)), 0);
  SYS(mknod, "file", S_IFBLK | 07777, -1);
  SYS(mknod, "file", -1, 0);
  SYS(mknod, "file", 0, 0);
  FOR_EACH_PATTERN(flags) {
    SYS(faccessat2, BAD_FD, "file", flags, flags);
    SYS(renameat2, BAD_FD, "a", BAD_FD, "b", flags);
    SYS(fchmodat2, BAD_FD, "file", flags, flags);
    SYS(unlinkat, BAD_FD, "file", flags);
  }
}

static void directories(int folder) {
  SYS(chdir, "/");
  SYS(getcwd, buffer, sizeof buffer);
  SYS(getcwd, buffer, 1);
  SYS(chdir, "missing-" LONG_NAME);
  SYS(fchdir, BAD_FD);
  SYS(fchdir, folder);
  SYS(chroot, "missing");
  SYS(chroot, "/");
}

static void unprivileged(void) {
  drop_privilege();
  SYS(acct, (char[]){"missing/" LONG_NAME});
}

int main(void) {
  enter_scratch_directory();
  enter_private_tmpfs();
  opening();
  const int folder = open(".", O_RDONLY | O_DIRECTORY);
  handles(folder);
  names(folder, "file", "fresh");
  names(folder, "missing/file", "missing/fresh");
  attributes(open("file", O_RDONLY), "file");
  attributes(BAD_FD, "missing");
  odd_arguments();
  directories(folder);
  in_child(unprivileged);
  return 0;
}
