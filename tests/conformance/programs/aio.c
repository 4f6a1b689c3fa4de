// The kernel's first asynchronous I/O interface.
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/uio.h>

#include "file_support.h"

static char buffer[100];
static struct io_event events[8];
static aio_context_t context;
static const struct iovec parts[] = {{buffer, 3}, {buffer + 3, 40}};

static void submit(struct iocb request) { SYS(io_submit, context, 1, &(struct iocb*){&request}); }

static void transfers(int fd) {
  struct iocb write = {.aio_data = LARGE,
                       .aio_lio_opcode = IOCB_CMD_PWRITE,
                       .aio_fildes = fd,
                       .aio_buf = (uintptr_t)LONG_NAME,
                       .aio_nbytes = 40,
                       .aio_offset = 1};
  struct iocb read = {.aio_lio_opcode = IOCB_CMD_PREADV,
                      .aio_fildes = fd,
                      .aio_buf = (uintptr_t)parts,
                      .aio_nbytes = 2,
                      .aio_flags = IOCB_FLAG_RESFD,
                      .aio_resfd = eventfd(0, 0)};
  struct iocb* requests[] = {&write, &read, NULL, BAD_POINTER};
  SYS(io_submit, context, 4, requests);
  SYS(io_getevents, context, 2, 8, events, NULL);
  SYS(io_getevents, context, 0, 8, events, ((long[]){0, 1}));
  SYS(io_getevents, 0, -1, -1, events, ((long[]){1, 2}));
  SYS(io_submit, context, 0, requests);
  SYS(io_submit, context, -1, requests);
  SYS(io_submit, 0, 2, copy_to_page_end(requests, sizeof(void*)));

  const uint64_t mask = 6;
  const long signals[] = {(long)&mask, sizeof mask};
  SYS(io_submit, context, 1, requests);
  SYS(io_pgetevents, context, 1, 8, events, ((long[]){5, 0}), signals);
  SYS(io_pgetevents, 0, 1, 8, events, NULL, BAD_POINTER);
#ifdef __i386__
  SYS(io_pgetevents_time64, context, 0, 8, events, (&(struct wide_timespec){0, 0}), signals);
  SYS(io_pgetevents_time64, 0, 0, 8, events, (&(struct wide_timespec){LARGE, 1}), NULL);
#endif
  SYS(io_cancel, context, &write, events);
  SYS(io_cancel, context, BAD_POINTER, NULL);
}

static void refused(void) {
  for (int opcode = 0; opcode < 10; ++opcode) {
    submit((struct iocb){.aio_key = 1,
                         .aio_rw_flags = opcode,
                         .aio_lio_opcode = opcode,
                         .aio_reqprio = -opcode,
                         .aio_fildes = BAD_FD,
                         .aio_offset = -1,
                         .aio_buf = opcode == IOCB_CMD_POLL ? POLLIN : (uintptr_t)parts,
                         .aio_nbytes = 1,
                         .aio_flags = 8,
                         .aio_resfd = 7});
  }
  submit((struct iocb){.aio_fildes = BAD_FD, .aio_flags = IOCB_FLAG_IOPRIO, .aio_reqprio = 0x4003});
  submit((struct iocb){.aio_fildes = BAD_FD, .aio_flags = -1, .aio_reqprio = -1});
  submit((struct iocb){.aio_fildes = BAD_FD, .aio_lio_opcode = IOCB_CMD_PWRITE, .aio_nbytes = 1});
}

int main(void) {
  enter_scratch_directory();
  SYS(io_setup, 8, &context);
  SYS(io_setup, -1, &context);
  transfers(create_file("file", ""));
  refused();
  SYS(io_destroy, context);
  SYS(io_destroy, 0);
  return 0;
}
