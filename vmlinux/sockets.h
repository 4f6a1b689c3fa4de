/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Part of vmlinux.h: sockets.
#pragma once

enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, AF_NETLINK = 16 };
enum { SOCK_STREAM = 1, SOCK_DGRAM = 2 };
enum { IPPROTO_TCP = 6, IPPROTO_MPTCP = 262 };
enum { SOCK_BINDADDR_LOCK = 4, SOCK_BINDPORT_LOCK = 8 };

typedef struct refcount_struct {
  atomic_t refs;
} refcount_t;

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
struct sk_buff_head {
  __u32 qlen;
};
struct sock {
  struct sock_common __sk_common;
  __u16 sk_protocol, sk_type;
  struct socket* sk_socket;
  struct sk_buff_head sk_receive_queue;
  int sk_err, sk_sndbuf, sk_wmem_queued;
  refcount_t sk_wmem_alloc;
  __u8 sk_userlocks;
};
struct ipv6_pinfo {
  int mcast_oif;
};
struct inet_sock {
  struct ipv6_pinfo* pinet6;
  int mc_index;
};
struct tcp_sock {
  __u64 tcp_mstamp;
};
struct mptcp_pm_data {
  bool server_side;
};
struct mptcp_sock {
  struct mptcp_pm_data pm;
};
// A kernel without epoll lacks this field.
struct file___polled {
  void* f_ep;
};
struct socket {
  struct file* file;
  struct sock* sk;
};
struct sockaddr_un {
  unsigned short sun_family;
};
struct unix_address {
  refcount_t refcnt;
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
