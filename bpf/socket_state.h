/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What the kernel knows of a socket's conversation: which end began it, and what is held up.
#pragma once

#include "direct.h"
#include "pfx/records/descriptor.h"

// A field of a struct that FIELD() has no type id for.
#define WORD_OF(type, address, field) \
  kernel_word((const void*)(address) + bpf_core_field_offset(((struct type*)0)->field))

// TCP has no use for a multicast interface, and refuses to set one. But in a socket that it makes
// for a listener, it notes there the interface that the handshake came through.
static __always_inline bool came_from_listener(const struct sock* socket, __u16 family) {
  const bool has_ipv6 = bpf_core_field_exists(((struct inet_sock*)0)->pinet6) &&
                        bpf_core_field_exists(((struct ipv6_pinfo*)0)->mcast_oif);
  if (family == AF_INET || !has_ipv6) return (__u32)WORD_OF(inet_sock, socket, mc_index);
  return (__u32)WORD_OF(ipv6_pinfo, WORD_OF(inet_sock, socket, pinet6), mcast_oif);
}

// An accepted socket shares its listener's address; one that bind named has an address to itself.
// The two of a socketpair have none.
static __always_inline __u32 origin_of_unix_stream(const struct sock* socket) {
  if (!bpf_core_type_exists(struct unix_sock)) return 0;
  const __u64 own = WORD_OF(unix_sock, socket, addr), peer = WORD_OF(unix_sock, socket, peer);
  if (!peer) return 0;
  const __u64 peers = WORD_OF(unix_sock, peer, addr);
  if (!own || !peers) return own ? PFX_SOCKET_ACCEPTED : peers ? PFX_SOCKET_DIALED : 0;
  if ((__u32)WORD_OF(unix_address, own, refcnt) > 1) return PFX_SOCKET_ACCEPTED;
  return (__u32)WORD_OF(unix_address, peers, refcnt) > 1 ? PFX_SOCKET_DIALED : 0;
}

static __always_inline __u32 origin_of(const struct sock* socket, __u16 family, __u16 protocol) {
  if (family == AF_UNIX) return origin_of_unix_stream(socket);
  if (protocol == IPPROTO_TCP)
    return came_from_listener(socket, family) ? PFX_SOCKET_ACCEPTED : PFX_SOCKET_DIALED;
  if (protocol != IPPROTO_MPTCP || !bpf_core_field_exists(((struct mptcp_sock*)0)->pm.server_side))
    return 0;
  return (__u8)WORD_OF(mptcp_sock, socket, pm.server_side) ? PFX_SOCKET_ACCEPTED
                                                           : PFX_SOCKET_DIALED;
}

// `flag` if the value is not 0. A branch would double the paths that the verifier follows.
static __always_inline __u32 flag_if(__u64 value, __u32 flag) {
  __u64 top_bit = value | -value;
  KEEP(top_bit);
  return (top_bit >> 63) * flag;
}

static __always_inline __u32 binding_of(const struct sock* socket) {
  const __u32 locks = BPF_CORE_READ_BITFIELD_PROBED(socket, sk_userlocks);
  return flag_if(locks & SOCK_BINDADDR_LOCK, PFX_SOCKET_BOUND_HOST) |
         flag_if(locks & SOCK_BINDPORT_LOCK, PFX_SOCKET_BOUND_PORT);
}

// The endpoints that follow `head` must have been read.
static __always_inline void read_socket_state(struct pfx_descriptor* head,
                                              const struct socket* open, __u64 entry_ns) {
  const struct pfx_endpoints* ends = (const void*)(head + 1);
  const __u16 family = ends->family, protocol = ends->protocol;
  if (family != AF_UNIX && family != AF_INET && family != AF_INET6) return;
  const struct sock* socket = FIELD(socket, open, sk);
  const __u16 type = FIELD(sock, socket, sk_type);
  __u32 flags = type == SOCK_DGRAM ? PFX_SOCKET_DATAGRAM | binding_of(socket)
                                   : origin_of(socket, family, protocol);
  flags |= flag_if(FIELD(sock, socket, sk_receive_queue.qlen), PFX_SOCKET_READABLE);
  // TCP counts what it holds in one field, and the others in another.
  const __u32 held = family == AF_UNIX || type != SOCK_STREAM ? WORD_OF(sock, socket, sk_wmem_alloc)
                                                              : FIELD(sock, socket, sk_wmem_queued);
  if (held > (__u32)FIELD(sock, socket, sk_sndbuf) / 4) flags |= PFX_SOCKET_BACKED_UP;
  if (bpf_core_field_exists(((struct file___polled*)0)->f_ep))
    flags |= flag_if(WORD_OF(file___polled, FIELD(socket, open, file), f_ep), PFX_SOCKET_IN_EPOLL);
  head->detail = PFX_DETAIL_SOCKET;
  head->id = flags | (__u32)FIELD(sock, socket, sk_err) << PFX_SOCKET_ERROR_SHIFT;

  // This is read after the queue, so that whatever was found there had come by this time.
  if (type != SOCK_STREAM || protocol != IPPROTO_TCP) return;
  const __u64 last_packet_ns = WORD_OF(tcp_sock, socket, tcp_mstamp) * 1000;
  if (last_packet_ns && last_packet_ns < entry_ns) head->value = entry_ns - last_packet_ns;
}
