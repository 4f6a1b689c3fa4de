// Both ends of one TCP connection, whose server never replies. It has a 32-bit twin, which on i386
// uses socketcall.
#include <errno.h>
#include <linux/net.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "ring.h"

#ifdef __i386__
#define CALL(name, NAME, ...) syscall(SYS_socketcall, SYS_##NAME, (long[6]){__VA_ARGS__})
#else
#define CALL(name, NAME, ...) syscall(SYS_##name, __VA_ARGS__)
#endif

static struct sockaddr_in address = {.sin_family = AF_INET};
static int listener, client;
static char room[16 << 20];

// Prints the bytes that the client wrote, the last of them in a message that did not all fit.
static void retry(long unused) {
  (void)unused;
  require(!CALL(connect, CONNECT, client, (long)&address, sizeof address), "connect");
  const int server = CALL(accept4, ACCEPT4, listener, 0, 0, 0);
  require(CALL(sendto, SENDTO, client, (long)"ping", 4, 0, 0, 0) == 4, "sendto");
  require(CALL(recvfrom, RECVFROM, server, (long)room, 4, 0, 0, 0) == 4, "recvfrom");
  require(poll(&(struct pollfd){client, POLLIN, 0}, 1, 200) == 0, "poll");

  struct iovec pieces[] = {{"again", 5}, {room, sizeof room}};
  struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = &pieces[0], .msg_iovlen = 1}},
                               {.msg_hdr = {.msg_iov = &pieces[1], .msg_iovlen = 1}}};
  require(CALL(sendmmsg, SENDMMSG, client, (long)messages, 2, MSG_DONTWAIT) == 2, "sendmmsg");
  require(messages[1].msg_len < sizeof room, "it all fit");
  say(4 + messages[0].msg_len + messages[1].msg_len);
}

static struct io_uring_sqe operation(int opcode, int fd, const void* memory, unsigned length) {
  return (struct io_uring_sqe){.opcode = opcode, .fd = fd, .addr = at(memory), .len = length};
}

static void time_out_in_a_ring(long unused) {
  (void)unused;
  struct ring ring = open_ring(4, 0);
  struct io_uring_sqe entry = operation(IORING_OP_CONNECT, client, &address, 0);
  entry.off = sizeof address;
  require(run(&ring, entry) == 0, "connect");
  const int server = run(&ring, operation(IORING_OP_ACCEPT, listener, NULL, 0));
  require(run(&ring, operation(IORING_OP_SEND, client, "ping", 4)) == 4, "send");
  require(run(&ring, operation(IORING_OP_RECV, server, room, 4)) == 4, "recv");

  const struct __kernel_timespec patience = {.tv_nsec = 200000000};
  entry = operation(IORING_OP_RECV, client, room, 4);
  entry.flags = IOSQE_IO_LINK;
  queue(&ring, entry);
  const int first = run(&ring, operation(IORING_OP_LINK_TIMEOUT, -1, &patience, 1));
  require(first + next_completion(&ring).res == -ETIME - ECANCELED, "timeout");
}

int main(int argc, char** argv) {
  socklen_t size = sizeof address;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  listener = socket(AF_INET, SOCK_STREAM, 0);
  client = socket(AF_INET, SOCK_STREAM, 0);
  require(!bind(listener, (void*)&address, size) && !listen(listener, 1), "listen");
  require(!getsockname(listener, (void*)&address, &size), "getsockname");
  const struct scenario scenarios[] = {{"retry", retry}, {"ring", time_out_in_a_ring}, {0}};
  return run_scenario(scenarios, argc, argv);
}
