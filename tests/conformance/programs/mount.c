// Mounts, in a namespace of this process's own, and swap, without privilege.
#include "file_support.h"

enum { SET_FLAG, SET_STRING, SET_BINARY, SET_PATH, CREATE = 6 };
enum { UNIQUE_MOUNT_ID = 0x4000, MOUNT_ID_WORD = 18 };

struct request {
  uint32_t size, namespace_fd;
  uint64_t mount, parameter, namespace_id, extra;
};

static uint64_t buffer[512];

static void classic(void) {
  require(mkdir("a", 0755) == 0 && mkdir(LONG_NAME, 0755) == 0, "mkdir");
  SYS(mount, LONG_NAME, "a", "tmpfs", MS_NOSUID | MS_NODEV,
      "size=1m,mode=0755,nr_inodes=100,uid=0");
  SYS(mount, NULL, "a", "ignored", MS_REMOUNT | MS_RDONLY, "size=2m");
  SYS(mount, "a", LONG_NAME, "ignored", MS_BIND | MS_REC, "ignored");
  SYS(mount, "none", "a", "ignored", MS_PRIVATE, NULL);
  SYS(umount2, LONG_NAME, MNT_DETACH);
#ifdef __i386__
  SYS(umount, "a");
  SYS(umount, "a");
#else
  SYS(umount2, "a", 0);
#endif
  SYS(mount, BAD_POINTER, "missing", LONG_NAME, MS_MGC_VAL, BAD_POINTER);
  SYS(mount, "a", "missing", "type", MS_MGC_VAL | MS_RDONLY, "data");
  SYS(mount, "a", "missing", "type", MS_MGC_VAL | MS_REMOUNT | MS_BIND, "data");
  for (int bit = 0; bit < 32; ++bit) SYS(mount, "a", "missing", "type", 1UL << bit, "data");
  SYS(mount, "a", "missing", "type", -1, "data");
  FOR_EACH_PATTERN(flags) SYS(umount2, "missing", flags);
}

static void through_descriptors(void) {
  const int context = SYS(fsopen, "tmpfs", 1);
  SYS(fsconfig, context, SET_STRING, "source", LONG_NAME, 0);
  SYS(fsconfig, context, SET_STRING, "size", "1m", 0);
  SYS(fsconfig, context, SET_FLAG, "inode64", NULL, 0);
  SYS(fsconfig, context, CREATE, NULL, NULL, 0);
  const int mounted = SYS(fsmount, context, 1, 2);
  SYS(move_mount, mounted, "", AT_FDCWD, LONG_NAME, 4);
  SYS(close, SYS(fspick, AT_FDCWD, LONG_NAME, 1));
  SYS(close, SYS(open_tree, AT_FDCWD, LONG_NAME, 1 | AT_RECURSIVE));
  uint64_t attributes[5] = {8, 2, MS_SHARED};
  SYS(mount_setattr, mounted, "", AT_EMPTY_PATH, attributes, 32);
  SYS(close, SYS(open_tree_attr, AT_FDCWD, LONG_NAME, 1, attributes, sizeof attributes));

  for (int command = 0; command < 10; ++command) {
    SYS(fsconfig, BAD_FD, command, LONG_NAME, LONG_NAME, mounted);
  }
  SYS(fsconfig, BAD_FD, SET_BINARY, "key", LONG_NAME, 40);
  SYS(fsconfig, BAD_FD, SET_BINARY, "key", "value", -1);
  SYS(fsconfig, BAD_FD, SET_PATH, "key", "value", AT_FDCWD);
  SYS(mount_setattr, BAD_FD, "a", 0, ((uint64_t[]){0x100000, 0, 0, mounted, 7}), 40);
  SYS(mount_setattr, BAD_FD, "a", 0, attributes, 31);
  SYS(open_tree_attr, BAD_FD, "a", 0, NULL, 0);
  FOR_EACH_PATTERN(flags) {
    SYS(fsopen, LONG_NAME, flags);
    SYS(fsmount, BAD_FD, flags, flags);
    SYS(fspick, BAD_FD, "a", flags);
    SYS(move_mount, BAD_FD, "a", BAD_FD, "b", flags);
    SYS(open_tree, BAD_FD, "a", flags);
    SYS(mount_setattr, BAD_FD, "a", flags, ((uint64_t[]){flags, ~flags, flags, flags}), 32);
  }
}

static uint64_t mount_id(const char* path) {
  SYS(statx, AT_FDCWD, path, 0, UNIQUE_MOUNT_ID, buffer);
  return buffer[MOUNT_ID_WORD];
}

static void queries(void) {
  struct request request = {24, 0, mount_id(LONG_NAME), 0x7fff};
  SYS(statmount, &request, buffer, sizeof buffer, 0);
  SYS(statmount, &request, buffer, 512, 0);
  request.size = 32;
  request.parameter = 3;
  SYS(statmount, &request, buffer, sizeof buffer, 0);
  SYS(statmount, &request, buffer, 16, 0);
  request.parameter = 0x38;
  SYS(statmount, &request, buffer, sizeof buffer, 0);

  request = (struct request){24, 0, mount_id(".")};
  SYS(listmount, &request, buffer, 8, 0);
  request.mount = -1;
  SYS(listmount, &request, buffer, 2, 1);
  const uint32_t sizes[] = {0, 16, 28, 40};
  for (int i = 0; i < 4; ++i) {
    request = (struct request){sizes[i], BAD_FD, 1, 2, 3, 4};
    SYS(listmount, &request, buffer, 8, 0);
  }
  SYS(listmount, BAD_POINTER, NULL, -1, -1);
  SYS(statmount, NULL, NULL, 0, 0);
  FOR_EACH_PATTERN(flags) SYS(statmount, (&(struct request){24, 0, 1, flags}), buffer, 512, flags);
}

static void unprivileged(void) {
  char missing[] = "missing";
  drop_privilege();
  FOR_EACH_PATTERN(flags) SYS(swapon, missing, flags);
  SYS(swapon, missing, 0x8005);
  SYS(swapon, missing, 5);
  SYS(swapoff, missing);
}

int main(void) {
  enter_scratch_directory();
  enter_private_tmpfs();
  classic();
  through_descriptors();
  queries();
  in_child(unprivileged);
  SYS(pivot_root, "missing", "a");
  SYS(pivot_root, ".", "a");
  return 0;
}
