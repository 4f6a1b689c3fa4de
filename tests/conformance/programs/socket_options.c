// The names and values of socket options.
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>

#include "network.h"

static void get(int socket, int level, int option, int room) {
  char value[256] = {0};
  SYS(getsockopt, socket, level, option, value, &room);
}

static void set(int socket, int level, int option, int value) {
  SYS(setsockopt, socket, level, option, &value, sizeof value);
}

static void names(void) {
  for (int level = 255; level <= 288; ++level) {
    SYS(setsockopt, BAD_FD, level, 1, NULL, 0);
    SYS(getsockopt, BAD_FD, level, 999, NULL, NULL);
  }
  const int levels[] = {SOL_IP, SOL_SOCKET, SOL_TCP, SOL_IPV6};
  for (size_t i = 0; i < COUNT(levels); ++i) {
    for (int option = 0; option <= (levels[i] == SOL_TCP ? 47 : 85); ++option) {
      SYS(setsockopt, BAD_FD, levels[i], option, counting_bytes(), 8);
    }
    for (int option = 64; option < 70; ++option) get(BAD_FD, levels[i], option, 4);
  }
}

static void values_to_set(void) {
  static const int options[][2] = {{SOL_SOCKET, SO_REUSEADDR},
                                   {SOL_SOCKET, SO_LINGER},
                                   {SOL_SOCKET, SO_BINDTODEVICE},
                                   {SOL_SOCKET, 74},
                                   {SOL_IP, IP_ADD_MEMBERSHIP},
                                   {SOL_IP, MCAST_JOIN_GROUP},
                                   {SOL_IP, 51},
                                   {SOL_IPV6, IPV6_JOIN_ANYCAST},
                                   {SOL_IPV6, MCAST_LEAVE_GROUP},
                                   {SOL_TCP, 38},
                                   {SOL_RAW, 1},
                                   {SOL_PACKET, PACKET_ADD_MEMBERSHIP},
                                   {SOL_PACKET, PACKET_RX_RING},
                                   {SOL_NETLINK, NETLINK_EXT_ACK},
                                   {SOL_TIPC, 127},
                                   {SOL_TIPC, 130},
                                   {SOL_TIPC, 135}};
  const int lengths[] = {0, 2, 4, 16, 20, sizeof(long) == 8 ? 288 : 24};
  for (size_t i = 0; i < COUNT(options); ++i) {
    for (size_t j = 0; j < COUNT(lengths); ++j) {
      SYS(setsockopt, BAD_FD, options[i][0], options[i][1], counting_bytes(), lengths[j]);
    }
    SYS(setsockopt, BAD_FD, options[i][0], options[i][1], BAD_POINTER, 16);
  }
  SYS(setsockopt, BAD_FD, SOL_SOCKET, SO_REUSEADDR, counting_bytes(), -1);
  const int numbers[] = {0, 1, 255, 5 << 16, -2};
  for (size_t i = 0; i < COUNT(numbers); ++i) {
    set(BAD_FD, SOL_SOCKET, 74, numbers[i]);
    set(BAD_FD, SOL_IP, 51, numbers[i]);
    set(BAD_FD, SOL_RAW, 1, numbers[i]);
  }
  const struct packet_mreq membership = {1, PACKET_MR_UNICAST, 6, {2, 0, 0, 0, 0, 0xff}};
  SYS(setsockopt, BAD_FD, SOL_PACKET, PACKET_DROP_MEMBERSHIP, &membership, sizeof membership);
}

static void values_to_get(void) {
  int pair[2];
  SYS(socketpair, AF_UNIX, SOCK_STREAM, 0, pair);
  const int tcp = SYS(socket, AF_INET, SOCK_STREAM, 0);
  const int udp = SYS(socket, AF_INET, SOCK_DGRAM, 0);
  const int icmp = SYS(socket, AF_INET, SOCK_RAW, IPPROTO_ICMP);
  const int packet = SYS(socket, AF_PACKET, SOCK_RAW, 0);
  const int netlink = SYS(socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
  const struct linger linger = {1, 15};
  SYS(setsockopt, tcp, SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
  set(tcp, SOL_TCP, TCP_NODELAY, 1);
  set(icmp, SOL_RAW, 1, 9);
  set(netlink, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, 3);
  const int options[][3] = {{tcp, SOL_SOCKET, SO_REUSEADDR},
                            {tcp, SOL_SOCKET, SO_TYPE},
                            {tcp, SOL_SOCKET, SO_ERROR},
                            {tcp, SOL_SOCKET, SO_LINGER},
                            {tcp, SOL_SOCKET, SO_RCVTIMEO},
                            {tcp, SOL_SOCKET, 74},
                            {pair[0], SOL_SOCKET, SO_PEERCRED},
                            {tcp, SOL_TCP, TCP_NODELAY},
                            {tcp, SOL_TCP, TCP_CONGESTION},
                            {tcp, SOL_IP, 51},
                            {icmp, SOL_IP, 52},
                            {icmp, SOL_RAW, 1},
                            {packet, SOL_PACKET, PACKET_STATISTICS},
                            {netlink, SOL_NETLINK, NETLINK_LIST_MEMBERSHIPS},
                            {netlink, SOL_NETLINK, NETLINK_CAP_ACK}};
  const int rooms[] = {0, 2, 4, 6, 64};
  for (size_t i = 0; i < COUNT(options); ++i) {
    for (size_t j = 0; j < COUNT(rooms); ++j)
      get(options[i][0], options[i][1], options[i][2], rooms[j]);
  }
  get(pair[0], SOL_SOCKET, 77, 4);
  get(tcp, SOL_SOCKET, SO_TYPE, -1);
  SYS(getsockopt, tcp, SOL_SOCKET, SO_TYPE, pair, BAD_POINTER);

  const struct sockaddr_in closed = loopback_address(7999);
  SYS(connect, udp, &closed, sizeof closed);
  SYS(write, udp, "x", 1);
  get(udp, SOL_SOCKET, SO_ERROR, 4);
}

static void filters(void) {
  const int offsets[] = {0,
                         14,
                         -1,
                         SKF_AD_OFF,
                         SKF_AD_OFF + SKF_AD_CPU,
                         SKF_AD_OFF + 3,
                         SKF_NET_OFF + 2,
                         SKF_LL_OFF,
                         SKF_LL_OFF - 1};
  const int codes[] = {BPF_LD | BPF_ABS, BPF_LD | BPF_B | BPF_ABS, BPF_LDX | BPF_ABS,
                       BPF_LD | BPF_IND, BPF_RET};
  for (size_t i = 0; i < COUNT(codes); ++i) {
    struct sock_filter program[COUNT(offsets) + 1] = {{BPF_JMP | BPF_JEQ, 1, 2, SKF_AD_OFF}};
    for (size_t j = 0; j < COUNT(offsets); ++j) {
      program[j + 1] = (struct sock_filter){codes[i], 0, 0, offsets[j]};
    }
    const struct sock_fprog filter = {COUNT(program), program};
    SYS(setsockopt, BAD_FD, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
  }
}

int main(void) {
  enter_private_network();
  names();
  values_to_set();
  values_to_get();
  filters();
  return 0;
}
