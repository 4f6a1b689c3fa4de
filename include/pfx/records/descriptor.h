/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The bytes of a PFX_ITEM_DESCRIPTOR item, whose address is the descriptor, sign-extended.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

// In place of a descriptor: the file that a poll, select or epoll_wait is charged to. At the entry
// it is the only one that the call watches, and at the exit one that is ready.
enum { PFX_AWAITED_DESCRIPTOR = -0x7ffffffe };

enum pfx_descriptor_flags {
  PFX_DESCRIPTOR_DELETED = 1,
  PFX_DESCRIPTOR_PSEUDO = 2,     // in no directory; it has one name, which its filesystem words
  PFX_DESCRIPTOR_ENDPOINTS = 4,  // a pfx_endpoints comes before the names
  PFX_DESCRIPTOR_SEMAPHORE = 8,
};

// What `value` and `id` hold.
enum pfx_descriptor_detail {
  PFX_DETAIL_NONE = 0,
  PFX_DETAIL_EVENTFD = 1,   // the count, and the id
  PFX_DETAIL_SIGNALFD = 2,  // the signals
  PFX_DETAIL_PIDFD = 3,     // the pid
  PFX_DETAIL_PTY = 4,       // the number under /dev/pts
  // Of a TCP, UDP or Unix socket. `value` is how long before the call's entry TCP last sent or
  // received a packet, in ns, or else 0. `id` is pfx_socket_flags, and above them a pending errno.
  PFX_DETAIL_SOCKET = 5,
};

enum pfx_socket_flags {
  PFX_SOCKET_DATAGRAM = 1,
  PFX_SOCKET_ACCEPTED = 2,     // it came from a listener
  PFX_SOCKET_DIALED = 4,       // it was connected to one
  PFX_SOCKET_BOUND_HOST = 8,   // the program chose its address
  PFX_SOCKET_BOUND_PORT = 16,  // and its port
  PFX_SOCKET_READABLE = 32,    // data, or TCP's end of it, waits to be read
  PFX_SOCKET_BACKED_UP = 64,   // over a quarter of its send buffer is in use
  PFX_SOCKET_IN_EPOLL = 128,
};
enum { PFX_SOCKET_ERROR_SHIFT = 16 };

// The filesystems whose pseudo files have names of their own (linux/magic.h).
enum {
  PFX_PIPEFS = 0x50495045,
  PFX_SOCKFS = 0x534f434b,
  PFX_ANON_INODE_FS = 0x09041934,
  PFX_NSFS = 0x6e736673,
  PFX_PIDFS = 0x50494446,
};

// Followed by the path's names from the last to the first, each ending in NUL, and then by an
// empty name. Without that, the walk did not reach a root.
struct pfx_descriptor {
  __u64 inode;
  __u64 value;
  __u32 id;
  __u32 filesystem;
  __u32 device;  // the major number is above the low 20 bits
  __u16 mode;
  __u8 flags;
  __u8 detail;
};

struct pfx_endpoints {
  __u64 peer;  // a Unix socket's peer's inode, or a netlink socket's own port id
  __u16 family;
  __u16 protocol;
  __u16 local_port;
  __u16 remote_port;
  __u8 local[16];
  union {
    __u8 remote[16];
    __u8 peer_name_length;  // of a Unix socket; 0 if the two names do not fit together
  };
  __u8 state;
  __u8 name_length;
  char name[110];  // of a Unix socket, and then that of its peer
};

// A PFX_ITEM_NETLINK item is a __u32: 1 + the protocol, or in old recordings this for an
// unbound socket.
enum { PFX_NETLINK_UNBOUND = 256 };
