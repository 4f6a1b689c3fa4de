// io_uring scenarios. Most print the lines that they expect under -y. Has a 32-bit twin.
#include <errno.h>
#include <fcntl.h>
#include <linux/time_types.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "ring.h"

static char here[4096];

// In `format`, ~ stands for the working directory.
static void expect(const char* format, ...) {
  char line[512];
  va_list values;
  va_start(values, format);
  vsnprintf(line, sizeof line, format, values);
  va_end(values);
  fputs("uring:", stdout);
  for (const char* c = line; *c; c++) *c == '~' ? fputs(here, stdout) : putchar(*c);
  putchar('\n');
}

static unsigned long inode_of(int fd) {
  struct stat status;
  require(fstat(fd, &status) == 0, "fstat");
  return status.st_ino;
}

static int file_holding(const char* name, const char* text) {
  const int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
  require(write(fd, text, strlen(text)) >= 0, "write");
  return fd;
}

// The count is the ring's setup flags.
static void files(long flags) {
  struct ring ring = open_ring(8, flags);
  const int fd = run(&ring, OP(OPENAT, .fd = AT_FDCWD, .addr = at("data"), .len = 0640,
                               .open_flags = O_RDWR | O_CREAT));
  expect("openat(AT_FDCWD<~>, \"data\", O_RDWR|O_CREAT, 0640) = %d<~/data>", fd);
  run(&ring, OP(OPENAT, .fd = AT_FDCWD, .addr = at("missing")));
  expect("openat(AT_FDCWD<~>, \"missing\", O_RDONLY) = -1 ENOENT (No such file or directory)");
  run(&ring, OP(OPENAT, .fd = AT_FDCWD, .addr = 8));
  expect("openat(AT_FDCWD<~>, 0x8, O_RDONLY) = -1 EFAULT (Bad address)");

  char text[16] = "hello", first[2], second[8];
  run(&ring, OP(WRITE, .fd = fd, .addr = at(text), .len = 5, .off = 1ULL << 32));
  expect("write(%d<~/data>, \"hello\", 5, 4294967296) = 5", fd);
  run(&ring, OP(READ, .fd = fd, .addr = at(text), .len = 16, .off = (1ULL << 32) + 1,
                .flags = IOSQE_ASYNC));
  expect("read(%d<~/data>, \"ello\", 16, 4294967297, sqe_flags=IOSQE_ASYNC) = 4", fd);
  struct iovec halves[] = {{first, sizeof first}, {second, sizeof second}};
  run(&ring, OP(READV, .fd = fd, .addr = at(halves), .len = 2, .off = 1ULL << 32));
  expect(
      "readv(%d<~/data>, [{iov_base=\"he\", iov_len=2}, {iov_base=\"llo\", iov_len=8}], 2, "
      "4294967296) = 5",
      fd);
  run(&ring, OP(WRITEV, .fd = fd, .addr = at(halves), .len = 1, .rw_flags = RWF_DSYNC));
  expect("writev(%d<~/data>, [{iov_base=\"he\", iov_len=2}], 1, 0, RWF_DSYNC) = 2", fd);
  run(&ring, OP(FSYNC, .fd = fd, .fsync_flags = IORING_FSYNC_DATASYNC));
  expect("fsync(%d<~/data>, IORING_FSYNC_DATASYNC) = 0", fd);
  run(&ring, OP(CLOSE, .fd = fd));
  expect("close(%d<~/data>) = 0", fd);
  run(&ring, OP(MKDIRAT, .fd = AT_FDCWD, .addr = at("folder"), .len = 0700));
  expect("mkdirat(AT_FDCWD<~>, \"folder\", 0700) = 0");
  run(&ring,
      OP(RENAMEAT, .fd = AT_FDCWD, .addr = at("data"), .len = AT_FDCWD, .off = at("folder/moved")));
  expect("renameat(AT_FDCWD<~>, \"data\", AT_FDCWD<~>, \"folder/moved\", 0) = 0");
  run(&ring, OP(UNLINKAT, .fd = AT_FDCWD, .addr = at("folder/moved")));
  expect("unlinkat(AT_FDCWD<~>, \"folder/moved\", 0) = 0");
  run(&ring, (struct io_uring_sqe){.opcode = 200, .fd = 5, .off = 0x10, .addr = 0x20, .len = 3});
  expect(
      "unknown(opcode=200, ioprio=0, fd=5, off=0x10, addr=0x20, len=3, op_flags=0, buf_index=0, "
      "file_index=0, addr3=0) = -1 EINVAL (Invalid argument)");
}

static void fixed(long count) {
  (void)count;
  struct ring ring = open_ring(8, 0);
  char buffer[4096];  // Linux 6.1 cannot register a page that belongs to a file.
  const int slots[] = {-1, file_holding("fixed", "in a slot")};
  register_with(&ring, IORING_REGISTER_FILES, slots, 2);
  register_with(&ring, IORING_REGISTER_BUFFERS, &(struct iovec){buffer, sizeof buffer}, 1);
  run(&ring, OP(READ_FIXED, .fd = 1, .flags = IOSQE_FIXED_FILE, .addr = at(buffer), .len = 99));
  expect(
      "read_fixed(1<~/fixed>, \"in a slot\", 99, 0, buf_index=0, sqe_flags=IOSQE_FIXED_FILE) = 9");
  run(&ring, OP(FSYNC, .fd = 0, .flags = IOSQE_FIXED_FILE));
  expect("fsync(0, sqe_flags=IOSQE_FIXED_FILE) = -1 EBADF (Bad file descriptor)");
  run(&ring, OP(OPENAT, .fd = AT_FDCWD, .addr = at("fixed"), .file_index = 1));
  expect("openat(AT_FDCWD<~>, \"fixed\", O_RDONLY, file_index=0) = 0");
  run(&ring, OP(CLOSE, .file_index = 1));
  expect("close(file_index=0) = 0");
}

static void links(long count) {
  (void)count;
  struct ring ring = open_ring(8, 0);
  const int from = file_holding("from", "fresh"), to = file_holding("to", "");
  char buffer[] = "stale";
  queue(&ring, OP(READ, .fd = from, .addr = at(buffer), .len = 5, .flags = IOSQE_IO_LINK));
  run(&ring, OP(WRITE, .fd = to, .addr = at(buffer), .len = 5));
  next_completion(&ring);
  expect("read(%d<~/from>, \"fresh\", 5, 0, sqe_flags=IOSQE_IO_LINK) = 5", from);
  expect("write(%d<~/to>, \"fresh\", 5, 0) = 5", to);

  queue(&ring, OP(CLOSE, .fd = 999, .flags = IOSQE_IO_LINK));
  run(&ring, OP(NOP));
  next_completion(&ring);
  expect("close(999, sqe_flags=IOSQE_IO_LINK) = -1 EBADF (Bad file descriptor)");
  expect("nop() = -1 ECANCELED (Operation canceled)");

  queue(&ring, OP(WRITE, .fd = to, .addr = at(buffer), .len = 1,
                  .flags = IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK));
  run(&ring, OP(FSYNC, .fd = to));
  expect("write(%d<~/to>, \"f\", 1, 0, sqe_flags=IOSQE_IO_LINK|IOSQE_CQE_SKIP_SUCCESS) = ?", to);
  expect("fsync(%d<~/to>) = 0", to);
  run(&ring, OP(CLOSE, .fd = 998, .flags = IOSQE_CQE_SKIP_SUCCESS));
  expect("close(998, sqe_flags=IOSQE_CQE_SKIP_SUCCESS) = -1 EBADF (Bad file descriptor)");
}

static void waits(long count) {
  (void)count;
  struct ring ring = open_ring(8, 0);
  const struct __kernel_timespec soon = {0, 1000}, never = {3600, 0};
  run(&ring, OP(TIMEOUT, .addr = at(&soon), .len = 1));
  expect("timeout({tv_sec=0, tv_nsec=1000}, 0, 0) = -1 ETIME (Timer expired)");
  queue(&ring, OP(TIMEOUT, .addr = at(&never), .len = 1, .user_data = 7));
  run(&ring, OP(ASYNC_CANCEL, .addr = 7));
  next_completion(&ring);
  expect("timeout({tv_sec=3600, tv_nsec=0}, 0, 0) = -1 ECANCELED (Operation canceled)");
  expect("async_cancel(user_data=0x7, 0) = 0");

  int ends[2];
  require(pipe(ends) == 0, "pipe");
  queue(&ring, OP(POLL_ADD, .fd = ends[0], .poll32_events = POLLIN, .flags = IOSQE_IO_LINK));
  run(&ring, OP(LINK_TIMEOUT, .addr = at(&soon), .len = 1));
  next_completion(&ring);
  expect(
      "poll_add(%d<pipe:[%lu]>, POLLIN, sqe_flags=IOSQE_IO_LINK) = -1 ECANCELED (Operation "
      "canceled)",
      ends[0], inode_of(ends[0]));
  expect("link_timeout({tv_sec=0, tv_nsec=1000}, 0) = -1 ETIME (Timer expired)");
  run(&ring, OP(POLL_ADD, .fd = ends[1], .poll32_events = POLLOUT));
  expect("poll_add(%d<pipe:[%lu]>, POLLOUT) = 0x4 (POLLOUT)", ends[1], inode_of(ends[1]));
}

// Two rings hold four reads, all with one user_data, which complete in the reverse order.
static void namesakes(long count) {
  (void)count;
  struct ring rings[] = {open_ring(8, 0), open_ring(8, 0)};
  int ends[4][2];
  char buffers[4];
  for (int i = 0; i < 4; i++) {
    require(pipe(ends[i]) == 0, "pipe");
    queue(&rings[i % 2], OP(READ, .fd = ends[i][0], .addr = at(&buffers[i]), .len = 1, .off = -1));
    enter(&rings[i % 2], 0);
  }
  for (int i = 3; i >= 0; i--) {
    require(write(ends[i][1], &"abcd"[i], 1) == 1, "write");
    next_completion(&rings[i % 2]);
    expect("read(%d<pipe:[%lu]>, \"%c\", 1, -1) = 1", ends[i][0], inode_of(ends[i][0]), "abcd"[i]);
  }
}

static void sockets(long count) {
  (void)count;
  struct ring ring = open_ring(8, 0);
  const struct sockaddr_un address = {AF_UNIX, "door"};
  const int door = socket(AF_UNIX, SOCK_STREAM, 0);
  require(bind(door, (const void*)&address, 7) == 0 && listen(door, 1) == 0, "listen");
  const int out = run(&ring, OP(SOCKET, .fd = AF_UNIX, .off = SOCK_STREAM));
  expect("socket(AF_UNIX, SOCK_STREAM, 0) = %d<socket:[%lu]>", out, inode_of(out));
  run(&ring, OP(CONNECT, .fd = out, .addr = at(&address), .off = 7));
  expect("connect(%d<socket:[%lu]>, {sa_family=AF_UNIX, sun_path=\"door\"}, 7) = 0", out,
         inode_of(out));
  struct sockaddr_un peer;
  socklen_t room = sizeof peer;
  const int in = run(&ring, OP(ACCEPT, .fd = door, .addr = at(&peer), .off = at(&room)));
  expect("accept(%d<socket:[%lu]>, {sa_family=AF_UNIX}, [110 => 2], 0) = %d<socket:[%lu]>", door,
         inode_of(door), in, inode_of(in));

  // Without a spare buffer, older kernels end the multishot receive.
  char text[8] = "ping", buffers[3][8];
  struct iovec vector = {text, 4};
  struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1};
  const char* const header =
      "{msg_name=NULL, msg_namelen=0, msg_iov=[{iov_base=\"ping\", iov_len=4}], "
      "msg_iovlen=1, msg_controllen=0, msg_flags=0}";
  run(&ring, OP(SENDMSG, .fd = out, .addr = at(&message)));
  expect("sendmsg(%d<socket:[%lu]>, %s, 0) = 4", out, inode_of(out), header);
  run(&ring,
      OP(PROVIDE_BUFFERS, .fd = 3, .addr = at(buffers), .len = 8, .off = 5, .buf_group = 70));
  expect("provide_buffers(%p, 8, 3, buf_group=70, first_id=5) = 0", (void*)buffers);
  queue(&ring, OP(RECV, .fd = in, .flags = IOSQE_BUFFER_SELECT, .buf_group = 70,
                  .ioprio = IORING_RECV_MULTISHOT));
  for (int i = 0; i < 2; i++) {
    if (i == 1) require(write(out, "pong", 4) == 4, "write");
    const int flags = next_completion(&ring).flags;
    expect(
        "recv(%d<socket:[%lu]>, \"%s\", 8, 0, ioprio=IORING_RECV_MULTISHOT, buf_group=70, "
        "sqe_flags=IOSQE_BUFFER_SELECT) = 4 (IORING_CQE_F_BUFFER|IORING_CQE_F_MORE%s, buffer_id "
        "%d)",
        in, inode_of(in), i ? "pong" : "ping",
        flags & IORING_CQE_F_SOCK_NONEMPTY ? "|IORING_CQE_F_SOCK_NONEMPTY" : "", flags >> 16);
  }
}

// The vector is rewritten once the kernel has its copy, to lead to bytes that were never read.
static void reused_vector(long count) {
  (void)count;
  struct ring ring = open_ring(8, 0);
  int ends[2];
  require(pipe(ends) == 0, "pipe");
  char buffer[5], other[] = "other";
  struct iovec vector = {buffer, 5};
  queue(&ring, OP(READV, .fd = ends[0], .addr = at(&vector), .len = 1, .off = -1));
  enter(&ring, 0);
  vector.iov_base = other;
  require(write(ends[1], "right", 5) == 5, "write");
  next_completion(&ring);
  expect("readv(%d<pipe:[%lu]>, %p, 1, -1) = 5", ends[0], inode_of(ends[0]), &vector);
}

// Nothing is reaped, so most completions find the queue full.
static void overflow(long count) {
  (void)count;
  struct ring ring = open_ring(2, 0);
  for (int i = 0; i < 12; i++) {
    queue(&ring, OP(CLOSE, .fd = 900 + i, .user_data = i));
    enter(&ring, 0);
    expect("close(%d) = -1 EBADF (Bad file descriptor)", 900 + i);
  }
}

// At each cue, makes `count` operations.
static void flood(long count) {
  struct ring ring = open_ring(32, 0);
  for (char cue; read(0, &cue, 1) == 1; say(count)) {
    for (long i = 1; i <= count; i++) {
      queue(&ring, OP(NOP, .user_data = i));
      while (i % 20 == 0 && next_completion(&ring).user_data != (uint64_t)i) continue;
    }
  }
}

// Leaves `count` reads of a pipe waiting. At a cue they complete, and as many again are left.
static void pending(long count) {
  struct ring ring = open_ring(4096, 0);
  int ends[2];
  require(pipe(ends) == 0, "pipe");
  char byte;
  for (;;) {
    for (long i = 0; i < count; i++) {
      queue(&ring, OP(READ, .fd = ends[0], .addr = at(&byte), .len = 1, .user_data = 42));
    }
    enter(&ring, 0);
    say(ends[0]);
    if (read(0, &byte, 1) != 1) return;
    for (long i = 0; i < count; i++) require(write(ends[1], "x", 1) == 1, "write");
    for (long i = 0; i < count; i++) next_completion(&ring);
  }
}

// Says each descriptor that it leaves open.
static void leaky(long count) {
  (void)count;
  enum { IORING_OP_INSTALL = 54 };  // IORING_OP_FIXED_FD_INSTALL, from Linux 6.8
  struct ring ring = open_ring(8, 0);
  say(ring.fd);
  register_with(&ring, IORING_REGISTER_FILES, (int[]){-1}, 1);
  const struct io_uring_sqe open_it = OP(OPENAT, .addr = at("/dev/null"));
  say(run(&ring, open_it));
  run(&ring, OP(OPENAT, .addr = at("/dev/zero"), .file_index = 1));
  const int installed = run(&ring, OP(INSTALL, .flags = IOSQE_FIXED_FILE));
  if (installed >= 0) say(installed);
  const int first = run(&ring, open_it), second = run(&ring, open_it);
  run(&ring, OP(CLOSE, .fd = first));
  queue(&ring, OP(CLOSE, .fd = second, .flags = IOSQE_CQE_SKIP_SUCCESS));
  enter(&ring, 0);
}

static void* close_nothing(void* ring) {
  run(ring, OP(CLOSE, .fd = 1000000 + gettid()));
  return NULL;
}

static void shared(long threads) {
  struct ring ring = open_ring(8, 0);
  for (pthread_t thread; threads-- > 0; pthread_join(thread, NULL)) {
    require(pthread_create(&thread, NULL, close_nothing, &ring) == 0, "pthread_create");
  }
}

// Every opcode, with arguments that make it fail or do nothing.
static void opcodes(long count) {
  struct ring ring = open_ring(8, IORING_SETUP_SQE128);
  for (int opcode = 0; opcode < count; opcode++) {
    run(&ring, (struct io_uring_sqe){.opcode = opcode, .fd = -1, .personality = 999});
  }
}

int main(int argc, char** argv) {
  require(getcwd(here, sizeof here) != NULL, "getcwd");
  static const struct scenario scenarios[] = {{"files", files},
                                              {"fixed", fixed},
                                              {"links", links},
                                              {"waits", waits},
                                              {"namesakes", namesakes},
                                              {"sockets", sockets},
                                              {"reused_vector", reused_vector},
                                              {"overflow", overflow},
                                              {"flood", flood},
                                              {"pending", pending},
                                              {"leaky", leaky},
                                              {"shared", shared},
                                              {"opcodes", opcodes},
                                              {}};
  return run_scenario(scenarios, argc, argv);
}
