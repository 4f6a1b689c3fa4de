// io_uring's three calls.
#include <linux/io_uring.h>
#include <sys/uio.h>

#include "conformance.h"

static void entering(int ring) {
  const uint64_t mask = 3;
  const int64_t timeout[] = {0, 1000};
  struct io_uring_getevents_arg wait = {(uintptr_t)&mask, 8, 0, (uintptr_t)timeout};
  SYS(io_uring_enter, ring, 0, 0, 0, NULL, 0);
  SYS(io_uring_enter, ring, 0, 0, IORING_ENTER_GETEVENTS, &mask, 8);
  SYS(io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &wait,
      sizeof wait);
  SYS(io_uring_enter, BAD_FD, -1, -1, -1, BAD_POINTER, 8);
}

static void resources(int ring) {
  static char buffer[64];
  const struct iovec vector = {buffer, sizeof buffer};
  const int files[] = {0, -1}, updates[] = {IORING_REGISTER_FILES_SKIP, 0};
  const uint64_t tags[] = {1, 2};
  SYS(io_uring_register, ring, IORING_REGISTER_BUFFERS, &vector, 1);
  SYS(io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0);
  SYS(io_uring_register, ring, IORING_REGISTER_FILES, files, 2);
  struct io_uring_files_update update = {.fds = (uintptr_t)updates};
  SYS(io_uring_register, ring, IORING_REGISTER_FILES_UPDATE, &update, 2);
  struct io_uring_rsrc_register set = {2, 0, 0, (uintptr_t)files, (uintptr_t)tags};
  SYS(io_uring_register, ring, IORING_REGISTER_FILES2, &set, sizeof set);
  set = (struct io_uring_rsrc_register){.nr = 1, .data = (uintptr_t)&vector};
  SYS(io_uring_register, ring, IORING_REGISTER_BUFFERS2, &set, sizeof set);
  struct io_uring_rsrc_update2 change = {.data = (uintptr_t)updates, .nr = 2};
  SYS(io_uring_register, ring, IORING_REGISTER_FILES_UPDATE2, &change, sizeof change);
  struct io_uring_rsrc_update own = {.offset = -1, .data = ring};
  SYS(io_uring_register, ring, IORING_REGISTER_RING_FDS, &own, 1);
  SYS(io_uring_register, 0, IORING_UNREGISTER_FILES | 1u << 31, NULL, 0);
  SYS(io_uring_register, ring, IORING_REGISTER_IOWQ_MAX_WORKERS, ((unsigned[]){1, 2}), 2);
  static uint64_t probe[2 + 256];
  SYS(io_uring_register, ring, IORING_REGISTER_PROBE, probe, 256);
}

static void every_registration(void) {
  unsigned char bytes[256];
  for (int fill = 0; fill < 256; fill += 255) {
    memset(bytes, fill, sizeof bytes);
    for (int opcode = 0; opcode < 40; ++opcode) {
      const int undecoded = opcode == IORING_REGISTER_PROBE || opcode == 36 ||
                            (fill && opcode == IORING_REGISTER_RESTRICTIONS);
      SYS(io_uring_register, BAD_FD, opcode, undecoded ? NULL : bytes, 1);
    }
  }
}

int main(void) {
  enter_scratch_directory();
  struct io_uring_params parameters = {.flags = IORING_SETUP_CLAMP};
  const int ring = SYS(io_uring_setup, 4, &parameters);
  SYS(io_uring_setup, -1, memset(&parameters, 0xff, sizeof parameters));
  SYS(io_uring_setup, 1, at_page_end(8));
  entering(ring);
  resources(ring);
  every_registration();
  return 0;
}
