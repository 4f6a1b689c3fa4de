// `uring_mix SEED SCENES` plays io_uring scenes that the seed picks, on its own files and sockets.
//
// It prints "ID OPCODE OUTCOME DATA" for each line that a trace must have. The id is the low half
// of user_data. The outcome is a result, "?" for a success without a completion, or "left".
#include <errno.h>
#include <fcntl.h>
#include <linux/time_types.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "ring.h"

// These are newer than some systems' headers. A kernel without them fails the operation.
enum { TIMEOUT_MULTISHOT = 1 << 6, BUNDLE = 1 << 4, INCREMENTAL = 2, FEATURE_BUNDLE = 1 << 14 };
enum { SKIP = IOSQE_CQE_SKIP_SUCCESS, LINK = IOSQE_IO_LINK, HARD_LINK = IOSQE_IO_HARDLINK };
enum { QUEUE_SIZE = 128, MOST_IDS = 1 << 18, LONGEST_CHAIN = 6, PAGE = 65536 };

static struct ring ring;
static int written, readable, ends[2];
static struct {
  int opcode;
  bool has_ended;
} operations[MOST_IDS];
static unsigned last_id;
static const char text[] = "abcdefghijklmnopqrstuvwxyz";
static char sink[8];

static unsigned below(unsigned limit) { return random() % limit; }
static int maybe(int flag) { return below(2) ? flag : 0; }

static unsigned add_to(struct ring* to, struct io_uring_sqe entry) {
  require(++last_id < MOST_IDS, "too many operations");
  operations[last_id].opcode = entry.opcode;
  entry.user_data = last_id;
  queue(to, entry);
  return last_id;
}

static unsigned add(struct io_uring_sqe entry) { return add_to(&ring, entry); }

static void tell(unsigned id, int result, const char* data) {
  printf("%u %d %d %.*s\n", id, operations[id].opcode, result, data ? result : 0, data ? data : "");
}

static void tell_without_result(unsigned id, const char* outcome) {
  printf("%u %d %s \n", id, operations[id].opcode, outcome);
}

static struct completion take(void) {
  const struct completion done = next_completion(&ring);
  if (!(done.flags & IORING_CQE_F_MORE)) operations[(unsigned)done.user_data].has_ended = true;
  return done;
}

static void reap_one(void) {
  const struct completion done = take();
  if (!(done.flags & IORING_CQE_F_NOTIF)) tell(done.user_data, done.res, NULL);
}

static void reap_until(unsigned id) {
  while (!operations[id].has_ended) reap_one();
}

// For an operation that is over: tells what it did, unless it has posted that.
static void tell_if_silent(unsigned id, int result) {
  if (operations[id].has_ended) return;
  result < 0 ? tell(id, result, NULL) : tell_without_result(id, "?");
}

static struct io_uring_sqe write_to_file(int flags) {
  return OP(WRITE, .fd = written, .addr = at(text), .len = 1 + below(20), .off = -1,
            .flags = flags);
}

static struct io_uring_sqe waiting_read(int flags) {
  return OP(READ, .fd = ends[0], .addr = at(sink), .len = 1, .off = -1, .flags = flags);
}

// Long enough for a tracer to wonder what has become of the operations.
static void sometimes_pause(void) {
  enter(&ring, 0);
  if (below(12) == 0) usleep(60000);
}

static void cancel(unsigned id) { reap_until(add(OP(ASYNC_CANCEL, .addr = id))); }

enum member { WRITES, DOES_NOTHING, READS_TOO_LITTLE, HAS_NO_FILE, IS_REFUSED, MEMBER_KINDS };

static struct io_uring_sqe member_entry(enum member kind, int flags) {
  switch (kind) {
    case WRITES:
      return write_to_file(flags | maybe(IOSQE_ASYNC));
    case READS_TOO_LITTLE:
      return OP(READ, .fd = readable, .addr = at(sink), .len = 8, .flags = flags);
    case HAS_NO_FILE:
      return OP(READ, .fd = -1, .flags = flags | maybe(IOSQE_ASYNC));
    case IS_REFUSED:
      return OP(NOP, .personality = 999, .flags = flags);
    default:
      return OP(NOP, .flags = flags);
  }
}

// The first failure outside a hard link breaks the chain, and a refusal breaks it at its head.
static void chain(void) {
  const unsigned length = 1 + below(LONGEST_CHAIN), first = last_id + 1;
  enum member kinds[LONGEST_CHAIN + 1] = {};
  int flags[LONGEST_CHAIN + 1] = {};
  unsigned broken_at = length;
  for (unsigned i = 0; i < length; i++) {
    kinds[i] = below(2) ? WRITES : below(MEMBER_KINDS);
    flags[i] = maybe(SKIP) | (below(3) ? LINK : HARD_LINK);
    add(member_entry(kinds[i], flags[i]));
    if (kinds[i] >= READS_TOO_LITTLE && flags[i] & LINK && i < broken_at) broken_at = i;
    if (kinds[i] == IS_REFUSED) broken_at = 0;
  }
  add(OP(NOP));
  reap_until(first + (flags[broken_at] & SKIP ? broken_at : length));
  for (unsigned i = 0; i <= length; i++) {
    tell_if_silent(first + i, i <= broken_at ? 0 : kinds[i] == IS_REFUSED ? -EINVAL : -ECANCELED);
  }
}

static void chain_that_waits(void) {
  const int skips = maybe(SKIP);
  const unsigned head = add(waiting_read(LINK | skips));
  const unsigned middle = add(write_to_file(LINK | maybe(SKIP))), tail = add(OP(NOP));
  sometimes_pause();
  const bool is_fed = below(2);
  is_fed ? require(write(ends[1], "x", 1) == 1, "write") : cancel(head);
  reap_until(!is_fed && skips ? head : tail);
  tell_if_silent(head, 0);
  tell_if_silent(middle, is_fed ? 0 : -ECANCELED);
  tell_if_silent(tail, -ECANCELED);
}

static void link_timeout(void) {
  static const struct __kernel_timespec soon = {0, 1000}, never = {3600, 0};
  const bool expires = below(2);
  const int head_skips = maybe(SKIP), timeout_skips = maybe(SKIP);
  const unsigned head = add((expires ? waiting_read : write_to_file)(LINK | head_skips));
  const unsigned timeout = add(OP(LINK_TIMEOUT, .addr = at(expires ? &soon : &never), .len = 1,
                                  .flags = LINK | timeout_skips));
  const unsigned tail = add(OP(NOP));
  reap_until(expires && head_skips ? head : tail);
  if (!timeout_skips) reap_until(timeout);
  tell_if_silent(head, 0);
  tell_if_silent(timeout, expires ? -ETIME : -ECANCELED);
  tell_if_silent(tail, -ECANCELED);
}

// The kernel does not count this failure as one, so it skips the completion all the same.
static void unreported_failure(void) {
  const unsigned id =
      add(OP(UNLINKAT, .fd = AT_FDCWD, .addr = at("missing"), .flags = SKIP | HARD_LINK));
  reap_until(add(OP(NOP)));
  sometimes_pause();
  // Otherwise the notification of a later zero-copy send could take its request, and the result.
  for (int i = 0; i < 3; i++) add(OP(NOP));
  reap_until(last_id);
  tell_if_silent(id, -ENOENT);
}

static void multishot_timeout(void) {
  static const struct __kernel_timespec soon = {0, 1000};
  reap_until(add(OP(TIMEOUT, .addr = at(&soon), .len = 1, .off = 1 + below(3),
                    .timeout_flags = TIMEOUT_MULTISHOT)));
}

static void multishot_poll(void) {
  const unsigned id =
      add(OP(POLL_ADD, .fd = ends[0], .poll32_events = POLLIN, .len = IORING_POLL_ADD_MULTI));
  const uint64_t renamed = 1ULL << 32 | id;
  reap_until(add(OP(POLL_REMOVE, .addr = id, .off = renamed,
                    .len = IORING_POLL_UPDATE_USER_DATA | IORING_POLL_ADD_MULTI)));
  for (unsigned left = below(3); left > 0; left--) {
    require(write(ends[1], "x", 1) == 1, "write");
    reap_one();
    require(read(ends[0], sink, 1) == 1, "read");
  }
  reap_until(add(OP(POLL_REMOVE, .addr = renamed)));
  reap_until(id);
}

static void zero_copy_send(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  const int self = socket(AF_INET, SOCK_DGRAM, 0);
  require(bind(self, (void*)&address, size) == 0 &&
              getsockname(self, (void*)&address, &size) == 0 &&
              connect(self, (void*)&address, size) == 0,
          "connect");
  // The notification takes a request that one of these has just given back.
  const unsigned silent[] = {add(OP(NOP, .flags = SKIP)), add(OP(NOP, .flags = SKIP))};
  reap_until(add(OP(NOP)));
  reap_until(add(OP(SEND_ZC, .fd = self, .addr = at(text), .len = 5)));
  for (int i = 0; i < 2; i++) tell_if_silent(silent[i], 0);
  close(self);
}

static void message_to_another_ring(void) {
  struct ring other = open_ring(2, 0);
  const unsigned received = ++last_id;
  operations[received].opcode = -1;
  const int skips = maybe(SKIP);
  const unsigned sent =
      add(OP(MSG_RING, .fd = other.fd, .off = received, .len = 77, .flags = skips));
  enter(&ring, 0);
  tell(received, next_completion(&other).res, NULL);
  skips ? tell_if_silent(sent, 0) : reap_until(sent);
  close_ring(&other);
}

// Most of these find the completion queue full, and many share their user_data.
static void overflow(void) {
  struct ring small = open_ring(4, 0);
  const unsigned namesake = ++last_id;
  operations[namesake].opcode = IORING_OP_READ;
  enum { OPERATIONS = 24 };
  for (int i = 0; i < OPERATIONS; i++) {
    if (below(2)) {
      queue(&small, OP(READ, .fd = readable, .addr = at(sink), .len = below(4),
                       .flags = maybe(IOSQE_ASYNC), .user_data = namesake));
    } else {
      add_to(&small, write_to_file(0));
    }
    if (i % 4 == 3) enter(&small, 0);
  }
  for (int i = 0; i < OPERATIONS; i++) {
    const struct completion done = next_completion(&small);
    tell(done.user_data, done.res, done.user_data == namesake ? text : NULL);
  }
  close_ring(&small);
}

static void ring_closed_early(void) {
  struct ring doomed = open_ring(4, 0);
  int own[2];
  require(pipe(own) == 0, "pipe");
  tell_without_result(add_to(&doomed, OP(NOP, .flags = SKIP)), "?");
  const unsigned head = add_to(
      &doomed, OP(READ, .fd = own[0], .addr = at(sink), .len = 1, .off = -1, .flags = LINK | SKIP));
  const unsigned tail = add_to(&doomed, write_to_file(maybe(SKIP)));
  enter(&doomed, 0);
  close(own[0]);
  close_ring(&doomed);
  // The pipe loses its last reader once the read has been cancelled.
  while (poll(&(struct pollfd){.fd = own[1]}, 1, -1) != 1) continue;
  close(own[1]);
  tell(head, -ECANCELED, NULL);
  tell(tail, -ECANCELED, NULL);
}

// Buffers of the kernel's choice

enum { BUFFERS = 128, BUFFER_BYTES = 4 };
static char buffers[BUFFERS][BUFFER_BYTES];
static struct io_uring_buf buffer_ring[BUFFERS] __attribute__((aligned(PAGE)));

// Returns whether the kernel knows the flags.
static bool offer_ring(unsigned count, unsigned bytes, uint16_t flags) {
  memset(buffer_ring, 0, sizeof buffer_ring);
  for (unsigned i = 0; i < count; i++) {
    buffer_ring[i] = (struct io_uring_buf){at(buffers) + i * bytes, bytes, i, 0};
  }
  buffer_ring[0].resv = count;  // the tail
  const struct {
    uint64_t address;
    uint32_t entries;
    uint16_t group, flags;
    uint64_t reserved[3];
  } offer = {at(buffer_ring), BUFFERS, 0, flags, {}};
  return syscall(SYS_io_uring_register, ring.fd, IORING_REGISTER_PBUF_RING, &offer, 1) == 0;
}

static void withdraw_ring(void) {
  register_with(&ring, IORING_UNREGISTER_PBUF_RING, &(struct io_uring_buf_reg){}, 1);
}

// The receiving end of a connection that holds this many bytes, and then its end.
static int socket_holding(unsigned bytes) {
  int pair[2];
  char data[sizeof buffers];
  for (unsigned i = 0; i < bytes; i++) data[i] = text[below(26)];
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
  require(write(pair[1], data, bytes) == bytes, "write");
  close(pair[1]);
  return pair[0];
}

static struct io_uring_sqe receive(int socket, int group, int mode) {
  return OP(RECV, .fd = socket, .flags = IOSQE_BUFFER_SELECT, .buf_group = group, .ioprio = mode);
}

static void reap_from_buffer(void) {
  const struct completion done = take();
  tell(done.user_data, done.res, done.res > 0 ? buffers[done.flags >> 16] : NULL);
}

static void batch_of_receives(void) {
  const unsigned count = 1 + below(BUFFERS - 1);
  const int socket = socket_holding(count * BUFFER_BYTES);
  require(offer_ring(BUFFERS, BUFFER_BYTES, 0), "buffer ring");
  for (unsigned i = 0; i < count; i++) add(receive(socket, 0, 0));
  for (unsigned i = 0; i < count; i++) reap_from_buffer();
  withdraw_ring();
  close(socket);
}

static void scattered_buffers(void) {
  enum { COUNT = 4, GROUP = 1 };
  const int socket = socket_holding(COUNT * BUFFER_BYTES);
  for (unsigned i = 0; i < COUNT; i++) {
    const unsigned id = i * 8 + below(8);
    reap_until(add(OP(PROVIDE_BUFFERS, .fd = 1, .addr = at(buffers[id]), .len = BUFFER_BYTES,
                      .off = id, .buf_group = GROUP)));
  }
  for (unsigned i = 0; i < COUNT; i++) add(receive(socket, GROUP, 0));
  for (unsigned i = 0; i < COUNT; i++) reap_from_buffer();
  close(socket);
}

static int maybe_bundle(void) { return ring.params.features & FEATURE_BUNDLE ? maybe(BUNDLE) : 0; }

static void multishot_receive(void) {
  const int socket = socket_holding(1 + below(30));
  require(offer_ring(BUFFERS, BUFFER_BYTES, 0), "buffer ring");
  const unsigned id = add(receive(socket, 0, IORING_RECV_MULTISHOT | maybe_bundle()));
  while (!operations[id].has_ended) reap_from_buffer();
  withdraw_ring();
  close(socket);
}

static void incremental_receive(void) {
  if (!offer_ring(8, 2 * BUFFER_BYTES, INCREMENTAL)) return;
  int pair[2];
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
  const unsigned id = add(receive(pair[0], 0, IORING_RECV_MULTISHOT));
  for (int sent = 0, received = 0; sent < 20;) {
    sent += write(pair[1], text + sent, 1 + below(5));
    while (received < sent) {
      const int bytes = take().res;
      require(bytes > 0, "recv");
      tell(id, bytes, text + received);
      received += bytes;
    }
  }
  close(pair[1]);
  reap_until(id);
  withdraw_ring();
  close(pair[0]);
}

static void bundled_send(void) {
  if (!(ring.params.features & FEATURE_BUNDLE)) return;
  int pair[2];
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
  require(offer_ring(1 + below(8), BUFFER_BYTES, 0), "buffer ring");
  memcpy(buffers, "0123456789abcdefghijklmnopqrstuv", 8 * BUFFER_BYTES);
  const unsigned id = add(OP(SEND, .fd = pair[1], .flags = IOSQE_BUFFER_SELECT, .ioprio = BUNDLE,
                             .len = 2 * BUFFER_BYTES));
  while (!operations[id].has_ended) reap_from_buffer();
  withdraw_ring();
  close(pair[0]);
  close(pair[1]);
}

// Earlier kernels close a process's rings before they tell of its exit, so a tracer may be too late
// to find out what had ended in them.
static bool tells_of_exit_first(void) {
  struct utsname names;
  return uname(&names) == 0 && strverscmp(names.release, "6.16") >= 0;
}

// The program ends with one operation done and unreported, and a write that will never start.
static void leave_work_behind(void) {
  struct ring last = open_ring(4, 0);
  if (tells_of_exit_first()) tell_without_result(add_to(&last, OP(NOP, .flags = SKIP)), "?");
  tell_without_result(add_to(&last, waiting_read(LINK | SKIP)), "left");
  tell_without_result(add_to(&last, write_to_file(SKIP)), "left");
  enter(&last, 0);
}

int main(int argc, char** argv) {
  static void (*const scenes[])(void) = {
      chain,
      chain,
      chain,
      chain_that_waits,
      link_timeout,
      unreported_failure,
      multishot_timeout,
      multishot_poll,
      zero_copy_send,
      message_to_another_ring,
      overflow,
      ring_closed_early,
      batch_of_receives,
      scattered_buffers,
      multishot_receive,
      incremental_receive,
      bundled_send,
  };
  static const unsigned modes[] = {0, IORING_SETUP_SQPOLL,
                                   IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN};
  require(argc == 3, "usage");
  srandom(atoi(argv[1]));
  ring = open_ring(QUEUE_SIZE, modes[atoi(argv[1]) % 3]);
  written = open("written", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
  readable = open("readable", O_RDWR | O_CREAT | O_TRUNC, 0600);
  require(written >= 0 && write(readable, text, 3) == 3 && pipe(ends) == 0, "open");
  for (int left = atoi(argv[2]); left > 0; left--) scenes[below(sizeof scenes / sizeof *scenes)]();
  reap_until(add(OP(NOP)));
  leave_work_behind();
  return 0;
}
