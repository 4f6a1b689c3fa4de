/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Part of vmlinux.h: sockets.
#pragma once

enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, AF_NETLINK = 16 };

struct in6_addr {
  __u8 bytes[16];
};
struct sock_common {
  __be32 skc_daddr, skc_rcv_saddr;
  __be16 skc_dport;
  __u16 skc_num;
  unsigned short skc_family;
  unsigned char skc_state;
  struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct sock {
  struct sock_common __sk_common;
  __u16 sk_protocol;
  struct socket* sk_socket;
};
struct socket {
  struct file* file;
  struct sock* sk;
};
struct sockaddr_un {
  unsigned short sun_family;
};
struct unix_address {
  int len;
  struct sockaddr_un name[1];
};
struct unix_sock {
  struct unix_address* addr;
  struct sock* peer;
};
struct netlink_sock {
  __u32 portid;
};
