// At the cue, writes from a mapped file whose FUSE server never answers a read. It mounts that, so
// run it in a mount namespace of its own.
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "scenario.h"

static void answer(int fuse, uint64_t request, int error, void* body, size_t size) {
  struct fuse_out_header header = {sizeof header + size, error, request};
  writev(fuse, (struct iovec[]){{&header, sizeof header}, {body, size}}, 2);
}

static void serve(int fuse) {
  static char request[FUSE_MIN_READ_BUFFER + 8192] __attribute__((aligned(8)));
  const struct fuse_in_header* in = (const void*)request;
  struct fuse_init_out greeting = {7, 31, 4096, FUSE_ASYNC_READ, .max_write = 4096};
  struct fuse_entry_out file = {2, 0, 600, 600, .attr = {2, 4096, .mode = S_IFREG | 0444}};
  struct fuse_open_out opened = {0};
  while (read(fuse, request, sizeof request) > 0) {
    if (in->opcode == FUSE_INIT) {
      answer(fuse, in->unique, 0, &greeting, sizeof greeting);
    } else if (in->opcode == FUSE_LOOKUP) {
      answer(fuse, in->unique, 0, &file, sizeof file);
    } else if (in->opcode == FUSE_OPEN) {
      answer(fuse, in->unique, 0, &opened, sizeof opened);
    } else if (in->opcode != FUSE_READ) {
      answer(fuse, in->unique, -ENOSYS, NULL, 0);
    }
  }
}

int main(void) {
  const int fuse = open("/dev/fuse", O_RDWR);
  char options[80];
  snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", fuse);
  require(mkdir("stuck", 0700) == 0 && mount("stuck", "stuck", "fuse", 0, options) == 0, "FUSE");
  if (fork() == 0) {
    serve(fuse);
    return 0;
  }
  close(fuse);
  const void* page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open("stuck/file", O_RDONLY), 0);
  require(page != MAP_FAILED && write(1, "mapped\n", 7) == 7, "a mapping");
  wait_for_cue();
  return write(1, page, 8) != 8;
}
