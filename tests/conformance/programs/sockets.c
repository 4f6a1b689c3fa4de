// Making, connecting and naming sockets, directly and through socketcall; addresses of all
// families.
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/net.h>
#include <linux/netlink.h>
#include <sys/un.h>

#include "network.h"
// After the C library's sockaddr, which it needs.
#include <linux/vm_sockets.h>

// No kernel accepts this type, so no module is loaded for the family.
enum { BAD_TYPE = SOCK_DGRAM | 0x100 };

static void kinds(void) {
  for (int family = 0; family <= 46; ++family) {
    if (family != AF_AX25) SYS(socket, family, BAD_TYPE, 1);
    SYS(socket, family, BAD_TYPE, 0x1234);
  }
  for (int type = 0; type <= 11; ++type) SYS(socket, -1, type | SOCK_NONBLOCK, 0);
  SYS(socket, -1, 0, 0);
  SYS(socket, -1, -1, -1);
  SYS(socket, AF_PACKET, BAD_TYPE, htons(ETH_P_ALL));
  SYS(close, SYS(socket, AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP));
  int pair[2];
  SYS(socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair);
  for (int how = 0; how <= 3; ++how) SYS(shutdown, pair[0], how);
  SYS(socketpair, AF_INET, SOCK_STREAM, IPPROTO_TCP, pair);
}

static void connection(const void* address, socklen_t length) {
  const int family = *(const sa_family_t*)address;
  const int server = SYS(socket, family, SOCK_STREAM | SOCK_NONBLOCK, 0);
  struct sockaddr_storage name;
  socklen_t room = sizeof name;
  SYS(bind, server, address, length);
  SYS(bind, server, address, length);
  SYS(listen, server, 8);
  SYS(getsockname, server, &name, &room);
  SYS(getpeername, server, &name, &room);
  SYS(accept4, server, &name, &room, SOCK_CLOEXEC | 1);
  for (int round = 0; round < 4; ++round) {
    const int client = SYS(socket, family, SOCK_STREAM, 0);
    SYS(connect, client, address, length);
    room = round == 0 ? (int)sizeof name : 3 * (round - 1);
    SYS(getpeername, client, &name, &room);
    room = sizeof name;
    SYS(close,
        SYS(accept4, server, round == 1 ? NULL : &name, round == 2 ? NULL : &room, SOCK_CLOEXEC));
#ifdef __NR_accept
    SYS(connect, SYS(socket, family, SOCK_STREAM, 0), address, length);
    SYS(accept, server, round == 1 ? NULL : &name, round == 2 ? BAD_POINTER : &room);
#endif
    SYS(close, client);
  }
  SYS(getsockname, server, NULL, &room);
  SYS(getsockname, server, BAD_POINTER, &room);
  SYS(getsockname, BAD_FD, &name, NULL);
  SYS(listen, BAD_FD, -1);
}

static void connections(void) {
  const struct sockaddr_un named = {AF_UNIX, "socket"}, abstract = {AF_UNIX, "\0a\0b"};
  const struct sockaddr_in inet = loopback_address(7000);
  const struct sockaddr_in6 inet6 = {
      .sin6_family = AF_INET6, .sin6_port = htons(7001), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
  connection(&named, sizeof named);
  connection(&abstract, 6);
  connection(&inet, sizeof inet);
  connection(&inet6, sizeof inet6);
}

static void show(const void* address, int length) { SYS(connect, BAD_FD, address, length); }

static void addresses(void) {
  unsigned char* const bytes = counting_bytes();
  for (sa_family_t family = 0; family <= 46; ++family) {
    // Their addresses are shown as bytes.
    if (family == AF_AX25 || family == AF_RXRPC || family == AF_IEEE802154 || family == AF_NFC)
      continue;
    memcpy(bytes, &family, sizeof family);
    show(bytes, 200);
  }
  const sa_family_t families[] = {AF_UNIX,   AF_INET,  AF_INET6, AF_NETLINK,
                                  AF_PACKET, AF_VSOCK, AF_ALG,   AF_XDP};
  const int lengths[] = {2, 3, 11, 12, 15, 16, 19, 20, 23, 24, 25, 28};
  for (size_t i = 0; i < COUNT(families); ++i) {
    memcpy(bytes, &families[i], sizeof families[i]);
    for (size_t j = 0; j < COUNT(lengths); ++j) show(bytes, lengths[j]);
  }
  for (int length = -1; length <= 1; ++length) show(bytes, length);
  show(NULL, 16);
  show(BAD_POINTER, 16);
  show(at_page_end(15), 16);

  const char* const scoped[] = {"fe80::1", "ff02::1", "ff05::1", "::ffff:127.0.0.1"};
  for (size_t i = 0; i < COUNT(scoped); ++i) {
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_scope_id = 1};
    inet_pton(AF_INET6, scoped[i], &address.sin6_addr);
    show(&address, sizeof address);
  }
  for (int i = 0; i < 4; ++i) {
    const struct sockaddr_ll link = {AF_PACKET, htons(ETH_P_IP), i ? 1 : 0,   i,
                                     i,         3 * i,           {0, 1, 0xfe}};
    const struct sockaddr_nl netlink = {AF_NETLINK, 0, -i, i};
    const struct sockaddr_vm vsock = {
        .svm_family = AF_VSOCK, .svm_cid = i - 1, .svm_port = i - 1, .svm_flags = i};
    const uint32_t tipc[] = {AF_TIPC | i << 16 | i << 24, 1, 2, 3};
    const uint32_t xdp[] = {AF_XDP | i << 16, 1, 0, i ? BAD_FD : 0};
    show(&link, sizeof link);
    show(&netlink, sizeof netlink);
    show(&vsock, sizeof vsock);
    show(tipc, sizeof tipc);
    show(xdp, sizeof xdp);
  }
}

#ifdef __NR_socketcall
#define SUBCALL(call, ...) SYS(socketcall, call, ((long[6]){__VA_ARGS__}))

static void subcalls(void) {
  const struct sockaddr_in address = loopback_address(7002);
  struct sockaddr_in name;
  int room = sizeof name, one = 1, size = sizeof one, pair[2];
  char text[8] = "text";
  struct iovec part = {text, 4};
  struct mmsghdr message = {{.msg_iov = &part, .msg_iovlen = 1}, 0};

  const int server = SUBCALL(SYS_SOCKET, AF_INET, SOCK_STREAM, 0);
  SUBCALL(SYS_SOCKETPAIR, AF_UNIX, SOCK_DGRAM, 0, (long)pair);
  for (int bad = 0; bad <= BAD_FD; bad += BAD_FD) {
    SUBCALL(SYS_SETSOCKOPT, server + bad, SOL_SOCKET, SO_REUSEADDR, (long)&one, sizeof one);
    SUBCALL(SYS_GETSOCKOPT, server + bad, SOL_SOCKET, SO_TYPE, (long)&one, (long)&size);
    SUBCALL(SYS_BIND, server + bad, (long)&address, sizeof address);
    SUBCALL(SYS_LISTEN, server + bad, 4);
    SUBCALL(SYS_GETSOCKNAME, server + bad, (long)&name, (long)&room);
    for (int i = 0; i < 2; ++i) {
      const int client = SUBCALL(SYS_SOCKET, AF_INET, SOCK_STREAM + bad, 0);
      SUBCALL(SYS_CONNECT, client, (long)&address, sizeof address);
      SUBCALL(SYS_GETPEERNAME, client, (long)&name, (long)&room);
      SUBCALL(SYS_SHUTDOWN, client, SHUT_WR);
    }
    SUBCALL(SYS_ACCEPT, server + bad, (long)&name, (long)&room);
    SUBCALL(SYS_ACCEPT4, server + bad, 0, 0, SOCK_NONBLOCK);
    SUBCALL(SYS_SEND, pair[0] + bad, (long)text, 4, MSG_NOSIGNAL);
    SUBCALL(SYS_RECV, pair[1] + bad, (long)text, sizeof text, 0);
    SUBCALL(SYS_SENDTO, pair[0] + bad, (long)text, 4, 0, 0, 0);
    SUBCALL(SYS_RECVFROM, pair[1] + bad, (long)text, sizeof text, 0, 0, 0);
    SUBCALL(SYS_SENDMSG, pair[0] + bad, (long)&message, 0);
    SUBCALL(SYS_RECVMSG, pair[1] + bad, (long)&message, 0);
    SUBCALL(SYS_SENDMMSG, pair[0] + bad, (long)&message, 1, 0);
    SUBCALL(SYS_RECVMMSG, pair[1] + bad, (long)&message, 1, 0, 0);
  }
  SUBCALL(SYS_SOCKETPAIR, AF_UNIX, BAD_TYPE, 0, (long)pair);
  SUBCALL(0, 0);
  SUBCALL(21, 0);
  SYS(socketcall, SYS_BIND, BAD_POINTER);
}
#endif

int main(void) {
  enter_scratch_directory();
  enter_private_network();
  kinds();
  connections();
  addresses();
#ifdef __NR_socketcall
  subcalls();
#endif
  return 0;
}
