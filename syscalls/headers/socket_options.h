// Values of socket options that are newer than the kernel's headers.
#pragma once

struct tcp_ao_add {
  struct sockaddr_storage addr;
  char alg_name[64];
  __s32 ifindex;
  __u32 selection;  // set_current and set_rnext, a bit each
  __u16 reserved2;
  __u8 prefix;
  __u8 sndid;
  __u8 rcvid;
  __u8 maclen;
  __u8 keyflags;
  __u8 keylen;
  __u8 key[80];
} __attribute__((aligned(8)));
