// Sending and receiving: buffers, message headers, their vectors, and control messages.
#include <poll.h>

#include "network.h"

static int sender, receiver;
static struct sockaddr_in target;

static void buffers(void) {
  char text[64];
  struct sockaddr_storage name;
  socklen_t room = sizeof name;
  SYS(sendto, sender, "a datagram of more than thirty-two bytes", 40, 0, &target, sizeof target);
  SYS(recvfrom, receiver, text, sizeof text, MSG_PEEK, &name, &room);
  SYS(recvfrom, receiver, text, 4, MSG_PEEK | MSG_TRUNC, NULL, NULL);
  SYS(recvfrom, receiver, NULL, 0, MSG_PEEK | MSG_TRUNC, NULL, &room);
  room = 4;
  SYS(recvfrom, receiver, text, sizeof text, 0, &name, &room);
  SYS(recvfrom, receiver, text, sizeof text, MSG_DONTWAIT, &name, &room);
  SYS(recvfrom, BAD_FD, text, sizeof text, 0, &name, BAD_POINTER);
  SYS(sendto, BAD_FD, BAD_POINTER, 1, -1, BAD_POINTER, 16);
  SYS(sendto, BAD_FD, "", 0, 0x1000000, NULL, 0);
}

static void headers(void) {
  struct iovec parts[] = {{"first", 5}, {"second", 6}};
  struct msghdr sent = {&target, sizeof target, parts, 2, NULL, 0, MSG_EOR};
  char head[3], tail[40], spare[4];
  struct iovec rooms[] = {{head, sizeof head}, {tail, sizeof tail}, {spare, sizeof spare}};
  struct sockaddr_storage name;
  SYS(sendmsg, sender, &sent, MSG_CONFIRM);
  const socklen_t name_rooms[] = {sizeof name, sizeof target, 5, 0};
  for (size_t i = 0; i < COUNT(name_rooms); ++i) {
    struct msghdr received = {&name, name_rooms[i], rooms, 3 - i, NULL, 0, 0};
    SYS(recvmsg, receiver, &received, MSG_PEEK | MSG_TRUNC);
  }
  struct msghdr nameless = {.msg_namelen = 9, .msg_iov = rooms, .msg_iovlen = 2};
  SYS(recvmsg, receiver, &nameless, 0);
  SYS(recvmsg, receiver, &nameless, MSG_DONTWAIT);
  SYS(recvmsg, receiver, NULL, MSG_DONTWAIT);
  SYS(recvmsg, receiver, BAD_POINTER, MSG_DONTWAIT);
  SYS(sendmsg, sender, at_page_end(sizeof sent - 1), 0);
  sent = (struct msghdr){BAD_POINTER, 16, BAD_POINTER, 2, BAD_POINTER, 32, MSG_OOB};
  SYS(sendmsg, sender, &sent, 0);
  sent = (struct msghdr){.msg_controllen = 7};
  SYS(sendmsg, sender, &sent, 0);
}

static void vectors(void) {
  struct iovec part = {"query", 5}, bad = {BAD_POINTER, 1};
  struct mmsghdr sent[3];
  for (int i = 0; i < 3; ++i) {
    sent[i] = (struct mmsghdr){{&target, sizeof target, i < 2 ? &part : &bad, 1, NULL, 0, 0}, 77};
  }
  char texts[3][16];
  struct sockaddr_in6 names[3];
  struct iovec rooms[3];
  struct mmsghdr received[3];
  for (int i = 0; i < 3; ++i) {
    rooms[i] = (struct iovec){texts[i], sizeof texts[i]};
    received[i] = (struct mmsghdr){{&names[i], sizeof names[i], &rooms[i], 1, NULL, 0, 0}, 0};
  }
  SYS(sendmmsg, sender, sent, 3, MSG_NOSIGNAL);
  SYS(recvmmsg, receiver, received, 3, MSG_DONTWAIT, NULL);
  SYS(recvmmsg, receiver, received, 3, MSG_DONTWAIT, NULL);
  struct timespec at_once = {0, 0};
  SYS(sendmmsg, sender, sent, 1, 0);
  SYS(recvmmsg, receiver, received, 1, MSG_WAITFORONE, &at_once);
  SYS(recvmmsg, receiver, received, 0, 0, NULL);
  SYS(recvmmsg, receiver, received, 0, 0, &at_once);
  SYS(recvmmsg, receiver, BAD_POINTER, 1, MSG_DONTWAIT, BAD_POINTER);
#ifdef __NR_recvmmsg_time64
  int64_t wide[2] = {0, 0};
  SYS(sendmmsg, sender, sent, 1, 0);
  SYS(recvmmsg_time64, receiver, received, 1, 0, wide);
  SYS(recvmmsg_time64, BAD_FD, received, 1, 0, wide);
#endif
  SYS(sendmmsg, BAD_FD, sent, 2, 0);
  SYS(sendmmsg, sender, sent, 0, 0);
  SYS(sendmmsg, sender, BAD_POINTER, 1, 0);
  SYS(sendmmsg, BAD_FD, copy_to_page_end(sent, sizeof sent[0]), 2, 0);
}

static size_t add_control(char* at, int level, int type, const void* data, size_t size) {
  const struct cmsghdr header = {CMSG_LEN(size), level, type};
  memcpy(at, &header, sizeof header);
  memcpy(at + sizeof header, data, size);
  return CMSG_SPACE(size);
}

static void send_control(int socket, void* control, size_t size) {
  struct iovec part = {"x", 1};
  const struct msghdr message = {NULL, 0, &part, 1, control, size, 0};
  SYS(sendmsg, socket, &message, 0);
}

static void receive_control(int socket, size_t room, int flags) {
  char byte, control[512] = {0};
  struct iovec part = {&byte, 1};
  struct msghdr message = {NULL, 0, &part, 1, control, room, 0};
  SYS(recvmsg, socket, &message, flags);
}

static void enable(int socket, int level, int option) {
  const int one = 1;
  SYS(setsockopt, socket, level, option, &one, sizeof one);
}

static void real_controls(void) {
  int pair[2];
  char control[256] = {0};
  SYS(socketpair, AF_UNIX, SOCK_DGRAM, 0, pair);
  enable(pair[1], SOL_SOCKET, SO_PASSCRED);
  const int passed[] = {open(".", O_RDONLY), open("/dev/null", O_RDONLY)};
  const struct ucred own = {getpid(), 0, 0};
  size_t size = add_control(control, SOL_SOCKET, SCM_CREDENTIALS, &own, sizeof own);
  size += add_control(control + size, SOL_SOCKET, SCM_RIGHTS, passed, sizeof passed);
  size += add_control(control + size, SOL_SOCKET, SCM_RIGHTS, passed, sizeof passed[0]);
  const size_t rooms[] = {512, CMSG_LEN(sizeof(long) == 8 ? 4 : 12), 0};
  for (size_t i = 0; i < COUNT(rooms); ++i) {
    send_control(pair[0], control, size);
    receive_control(pair[1], rooms[i], MSG_CMSG_CLOEXEC);
  }

  const int options[] = {IP_PKTINFO, IP_RECVTTL, IP_RECVTOS, IP_RECVORIGDSTADDR};
  for (size_t i = 0; i < COUNT(options); ++i) enable(receiver, SOL_IP, options[i]);
  SYS(sendto, sender, "x", 1, 0, &target, sizeof target);
  receive_control(receiver, 512, 0);

  const struct sockaddr_in closed = loopback_address(7999);
  struct pollfd error = {sender, 0, 0};
  enable(sender, SOL_IP, IP_RECVERR);
  SYS(sendto, sender, "x", 1, 0, &closed, sizeof closed);
  require(poll(&error, 1, 30000) == 1, "the port's refusal");
  receive_control(sender, 512, MSG_ERRQUEUE);
}

static void made_up_controls(void) {
  static const int kinds[][2] = {
      {SOL_SOCKET, 0},  {SOL_SOCKET, 1},      {SOL_SOCKET, 2},  {SOL_SOCKET, 3},  {SOL_SOCKET, 4},
      {SOL_SOCKET, 29}, {SOL_SOCKET, 35},     {SOL_SOCKET, 37}, {SOL_SOCKET, 61}, {SOL_SOCKET, 63},
      {SOL_SOCKET, 64}, {SOL_SOCKET, 65},     {SOL_IP, 0},      {SOL_IP, 1},      {SOL_IP, 2},
      {SOL_IP, 3},      {SOL_IP, 6},          {SOL_IP, 7},      {SOL_IP, 8},      {SOL_IP, 11},
      {SOL_IP, 20},     {SOL_IP, 23},         {SOL_IP, 52},     {SOL_IPV6, 50},   {256, 1},
      {999, 1},         {SOL_SOCKET, 0x10001}};
  const size_t sizes[] = {0, 1, 4, 16, 48};
  char control[512] = {0};
  for (size_t i = 0; i < COUNT(kinds); ++i) {
    size_t size = 0;
    for (size_t j = 0; j < COUNT(sizes); ++j) {
      size += add_control(control + size, kinds[i][0], kinds[i][1], counting_bytes(), sizes[j]);
    }
    send_control(BAD_FD, control, size);
  }
  const size_t size = add_control(control, SOL_SOCKET, SCM_RIGHTS, counting_bytes(), 160);
  for (size_t cut = 4; cut <= 28; cut += 8) send_control(BAD_FD, control, cut);
  send_control(BAD_FD, control, size + 4);
  *(size_t*)control = 4;
  send_control(BAD_FD, control, size);
}

int main(void) {
  enter_scratch_directory();
  enter_private_network();
  const struct sockaddr_in source = loopback_address(7001);
  target = loopback_address(7000);
  sender = SYS(socket, AF_INET, SOCK_DGRAM, 0);
  receiver = SYS(socket, AF_INET, SOCK_DGRAM, 0);
  SYS(bind, sender, &source, sizeof source);
  SYS(bind, receiver, &target, sizeof target);
  buffers();
  headers();
  vectors();
  real_controls();
  // The strace that reads i386 structs is too old to show these.
  if (sizeof(long) == 8) made_up_controls();
  return 0;
}
