// The ioctls of files. Those that act on a whole filesystem get a descriptor that is not open.
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/fsmap.h>
#include <linux/fsverity.h>

#include "conformance.h"

static void attributes(int file) {
  long flags = 0;
  SYS(ioctl, file, FS_IOC_GETFLAGS, &flags);
  SYS(ioctl, file, FS_IOC_SETFLAGS, &flags);
  SYS(ioctl, file, FS_IOC32_GETFLAGS, &flags);
  SYS(ioctl, BAD_FD, FS_IOC32_SETFLAGS, &(int){-1});
  SYS(ioctl, BAD_FD, FS_IOC_SETFLAGS, &(long){0x4000000});
  SYS(ioctl, file, FS_IOC_GETVERSION, &flags);
  SYS(ioctl, file, FIGETBSZ, &flags);
  struct fsxattr extended = {0};
  SYS(ioctl, file, FS_IOC_FSGETXATTR, &extended);
  SYS(ioctl, file, FS_IOC_FSSETXATTR, &extended);
  SYS(ioctl, BAD_FD, FS_IOC_FSSETXATTR, (&(struct fsxattr){0x8001ffff, 1, 2, 3, 4}));
}

static void extents(int file) {
  struct fiemap* map = at_page_end(sizeof *map + 2 * sizeof(struct fiemap_extent));
  *map = (struct fiemap){.fm_length = ~0ull, .fm_flags = FIEMAP_FLAG_SYNC, .fm_extent_count = 2};
  SYS(ioctl, file, FS_IOC_FIEMAP, map);
  map->fm_flags = 0xff;
  SYS(ioctl, file, FS_IOC_FIEMAP, map);
}

static void sharing(int file) {
  const int copy = SYS(openat, AT_FDCWD, "copy", O_RDWR | O_CREAT, 0600);
  SYS(ioctl, copy, FICLONE, file);
  SYS(ioctl, copy, FICLONERANGE, (&(struct file_clone_range){file, 1, 2, ~0ull}));
  struct file_dedupe_range* range = at_page_end(sizeof *range + 3 * sizeof *range->info);
  for (int i = 0; i < 3; ++i) range->info[i] = (struct file_dedupe_range_info){copy, i};
  for (int count = 0; count <= 4; ++count) {
    range->dest_count = count;
    SYS(ioctl, file, FIDEDUPERANGE, range);
  }
}

static void filesystems(int file) {
  char text[FSLABEL_MAX] = {0};
  SYS(ioctl, file, FS_IOC_GETFSLABEL, text);
  SYS(ioctl, BAD_FD, FS_IOC_SETFSLABEL, "a label that is longer than thirty-two bytes");
  SYS(ioctl, BAD_FD, FITRIM, (&(struct fstrim_range){4096, ~0ull, 512}));
  static const unsigned requests[] = {FIFREEZE,
                                      FITHAW,
                                      FITRIM,
                                      FIBMAP,
                                      FICLONERANGE,
                                      FIDEDUPERANGE,
                                      FS_IOC_FIEMAP,
                                      FS_IOC_GETFSLABEL,
                                      FS_IOC_SETFSLABEL,
                                      FS_IOC_GETFSMAP,
                                      FS_IOC_GETFLAGS,
                                      FS_IOC_FSSETXATTR,
                                      FS_IOC_SETVERSION,
                                      FS_IOC_ENABLE_VERITY,
                                      FS_IOC_GET_ENCRYPTION_POLICY};
  for (size_t i = 0; i < sizeof requests / sizeof *requests; ++i) {
    SYS(ioctl, BAD_FD, requests[i], NULL);
    SYS(ioctl, BAD_FD, requests[i], BAD_POINTER);
  }
}

#ifdef __x86_64__  // The reference for 32-bit structs is older than these.
static void recent(int file) {
  char answer[256] = {0};
  SYS(ioctl, file, _IOR(0x15, 0, char[17]), answer);
  SYS(ioctl, file, _IOR(0x15, 1, char[129]), answer);
  for (int mode = 0; mode < 4; ++mode) SYS(ioctl, BAD_FD, _IOR('X', 125, int), &mode);
  const int epoll = SYS(epoll_create1, 0);
  SYS(ioctl, epoll, _IOR(0x8a, 2, char[8]), answer);
  SYS(ioctl, epoll, _IOW(0x8a, 1, char[8]), ((unsigned[]){1500, 0x10008}));
  SYS(ioctl, epoll, _IOW(0x8a, 1, char[8]), ((unsigned[]){2000000, ~0u}));
}
#endif

int main(void) {
  enter_scratch_directory();
  const int file = SYS(openat, AT_FDCWD, "file", O_RDWR | O_CREAT, 0600);
  SYS(write, file, "content", 7);
  attributes(file);
  extents(file);
  sharing(file);
  filesystems(file);
#ifdef __x86_64__
  recent(file);
#endif
  return 0;
}
