// Socket constants and structs that only the C library and the kernel's private headers have.
#pragma once

#include <linux/fcntl.h>
#include <linux/uio.h>

#define SOCK_CLOEXEC O_CLOEXEC
#define SOCK_NONBLOCK O_NONBLOCK

struct msghdr {
  void* msg_name;
  int msg_namelen;
  struct iovec* msg_iov;
  size_t msg_iovlen;
  void* msg_control;
  size_t msg_controllen;
  unsigned msg_flags;
};

struct mmsghdr {
  struct msghdr msg_hdr;
  unsigned msg_len;
};

struct cmsghdr {
  size_t cmsg_len;
  int cmsg_level;
  int cmsg_type;
  unsigned char cmsg_data[];
};

struct ucred {
  int pid;
  unsigned uid;
  unsigned gid;
};

struct linger {
  int l_onoff;
  int l_linger;
};
