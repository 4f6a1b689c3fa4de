// Extended attributes, and the attributes of inodes.
#include <sys/xattr.h>

#include "file_support.h"

struct arguments {
  uint64_t value;
  uint32_t size, flags;
  uint64_t extra;
};
enum { ARGUMENTS_SIZE = 16, FILE_ATTR_SIZE = 24 };

static char buffer[70000];

static void every_call(int fd, const char* path) {
  SYS(setxattr, path, "trusted.a", "text", 5, XATTR_CREATE);
  SYS(lsetxattr, path, "trusted.b", "\1\0\2", 3, 0);
  SYS(fsetxattr, fd, "trusted." LONG_NAME, LONG_NAME, sizeof LONG_NAME, 0);
  struct arguments given = {(uintptr_t) "at", 3, XATTR_CREATE};
  SYS(setxattrat, AT_FDCWD, path, 0, "trusted.d", &given, ARGUMENTS_SIZE);
  for (int size = 0; size <= 100; size += 100) {
    SYS(getxattr, path, "trusted.a", buffer, size);
    SYS(lgetxattr, path, "trusted.b", buffer, size);
    SYS(fgetxattr, fd, "trusted." LONG_NAME, buffer, size);
    struct arguments wanted = {(uintptr_t)buffer, size};
    SYS(getxattrat, fd, "", AT_EMPTY_PATH, "trusted.d", &wanted, sizeof wanted);
    SYS(listxattr, path, buffer, size);
  }
  SYS(fremovexattr, fd, "trusted." LONG_NAME);
  SYS(llistxattr, path, buffer, 100);
  SYS(removexattr, path, "trusted.a");
  SYS(lremovexattr, path, "trusted.b");
  SYS(listxattrat, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, buffer, 100);
  SYS(removexattrat, AT_FDCWD, path, 0, "trusted.d");
  SYS(flistxattr, fd, buffer, 100);

  uint64_t attributes[4] = {0x80};
  SYS(file_setattr, AT_FDCWD, path, attributes, FILE_ATTR_SIZE, 0);
  SYS(file_getattr, AT_FDCWD, path, attributes, sizeof attributes, AT_SYMLINK_NOFOLLOW);
}

static void odd_arguments(void) {
  memset(buffer, 0, sizeof buffer);
  memset(buffer, 'v', 31);
  SYS(fsetxattr, BAD_FD, "name", buffer, 32, 0);
  buffer[31] = 'v';
  const int sizes[] = {0, 32, 33, 201, 65536, 65537};
  for (int i = 0; i < 6; ++i) SYS(fsetxattr, BAD_FD, "name", buffer, sizes[i], 0);
  SYS(fsetxattr, BAD_FD, NULL, NULL, 0, -1);
  SYS(fsetxattr, BAD_FD, BAD_POINTER, copy_to_page_end("cut", 3), 4, 4);
  const struct arguments longer = {0, 0, -1, 7};
  SYS(setxattrat, BAD_FD, "file", -1, "name", &longer, sizeof longer);
  SYS(setxattrat, BAD_FD, "file", 0, "name", &longer, 8);
  SYS(getxattrat, BAD_FD, "file", 0, "name", &longer, sizeof longer);
  SYS(getxattrat, BAD_FD, "file", 0, "name", BAD_POINTER, ARGUMENTS_SIZE);
  FOR_EACH_PATTERN(flags) {
    const uint32_t attributes[8] = {flags, 0, 1, 2, 3, 4, flags};
    SYS(file_setattr, BAD_FD, "file", attributes, sizeof attributes, flags);
  }
  SYS(file_setattr, BAD_FD, "file", buffer, FILE_ATTR_SIZE - 1, 0);
}

int main(void) {
  enter_scratch_directory();
  enter_private_tmpfs();
  memset(buffer, 0, sizeof buffer);
  every_call(create_file("file", ""), "file");
  every_call(BAD_FD, "missing");
  odd_arguments();
  return 0;
}
