// An echo server on liburing, with multishot accept and receive and a ring of buffers. It prints
// its port, and ends when the number of connections given as its argument have closed.
#include <liburing.h>
#include <netinet/in.h>

#include "scenario.h"

enum { BUFFERS = 16, BUFFER_BYTES = 256, GROUP = 1 };
enum step { ACCEPT, RECEIVE, SEND, CLOSE };

static struct io_uring ring;
static _Alignas(65536) struct io_uring_buf slots[BUFFERS];
static char buffers[BUFFERS][BUFFER_BYTES];

static struct io_uring_sqe* next_entry(enum step step, int subject) {
  struct io_uring_sqe* entry = io_uring_get_sqe(&ring);
  require(entry != NULL, "a full queue");
  entry->user_data = (__u64)subject << 8 | step;
  return entry;
}

static void give_buffer(int id) {
  io_uring_buf_ring_add((void*)slots, buffers[id], BUFFER_BYTES, id, BUFFERS - 1, 0);
  io_uring_buf_ring_advance((void*)slots, 1);
}

static void receive(int connection) {
  struct io_uring_sqe* entry = next_entry(RECEIVE, connection);
  io_uring_prep_recv_multishot(entry, connection, NULL, 0, 0);
  entry->flags |= IOSQE_BUFFER_SELECT;
  entry->buf_group = GROUP;
}

static void echo(int connection, const struct io_uring_cqe* done) {
  if (done->res <= 0) return io_uring_prep_close(next_entry(CLOSE, 0), connection);
  const int id = done->flags >> IORING_CQE_BUFFER_SHIFT;
  io_uring_prep_send(next_entry(SEND, id), connection, buffers[id], done->res, 0);
  if (!(done->flags & IORING_CQE_F_MORE)) receive(connection);
}

static int listen_on_loopback(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  const int door = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(door, (void*)&address, length) == 0 && listen(door, 16) == 0, "listen");
  require(getsockname(door, (void*)&address, &length) == 0, "getsockname");
  say(ntohs(address.sin_port));
  return door;
}

int main(int argc, char** argv) {
  struct io_uring_buf_reg group = {(uintptr_t)slots, BUFFERS, GROUP};
  require(io_uring_queue_init(64, &ring, 0) == 0, "io_uring_queue_init");
  require(io_uring_register_buf_ring(&ring, &group, 0) == 0, "io_uring_register_buf_ring");
  for (int id = 0; id < BUFFERS; id++) give_buffer(id);
  io_uring_prep_multishot_accept(next_entry(ACCEPT, 0), listen_on_loopback(), NULL, NULL, 0);

  for (long left = argc > 1 ? atol(argv[1]) : 1; left > 0; io_uring_cq_advance(&ring, 1)) {
    struct io_uring_cqe* done = NULL;
    while (io_uring_peek_cqe(&ring, &done) != 0) io_uring_submit_and_wait(&ring, 1);
    const int subject = done->user_data >> 8;
    switch (done->user_data & 0xff) {
      case ACCEPT:
        receive(done->res);
        break;
      case RECEIVE:
        echo(subject, done);
        break;
      case SEND:
        give_buffer(subject);
        break;
      default:
        left--;
    }
  }
  return 0;
}
