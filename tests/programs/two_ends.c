// Both ends of one TCP connection, which has a 32-bit twin. On i386 it uses socketcall.
// It prints the bytes that the client wrote, the last of them in a message that did not all fit.
#include <linux/net.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "scenario.h"

#ifdef __i386__
#define CALL(name, NAME, ...) syscall(SYS_socketcall, SYS_##NAME, (long[6]){__VA_ARGS__})
#else
#define CALL(name, NAME, ...) syscall(SYS_##name, __VA_ARGS__)
#endif

static char large[16 << 20];

int main(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
  require(!bind(listener, (void*)&address, size) && !listen(listener, 1), "listen");
  require(!getsockname(listener, (void*)&address, &size), "getsockname");
  require(!CALL(connect, CONNECT, client, (long)&address, size), "connect");
  const int server = CALL(accept4, ACCEPT4, listener, 0, 0, 0);

  char room[4];
  require(CALL(sendto, SENDTO, client, (long)"ping", 4, 0, 0, 0) == 4, "sendto");
  require(CALL(recvfrom, RECVFROM, server, (long)room, 4, 0, 0, 0) == 4, "recvfrom");
  require(poll(&(struct pollfd){client, POLLIN, 0}, 1, 200) == 0, "poll");

  struct iovec pieces[] = {{"again", 5}, {large, sizeof large}};
  struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = &pieces[0], .msg_iovlen = 1}},
                               {.msg_hdr = {.msg_iov = &pieces[1], .msg_iovlen = 1}}};
  require(CALL(sendmmsg, SENDMMSG, client, (long)messages, 2, MSG_DONTWAIT) == 2, "sendmmsg");
  require(messages[1].msg_len < sizeof large, "it all fit");
  say(4 + messages[0].msg_len + messages[1].msg_len);
  return 0;
}
