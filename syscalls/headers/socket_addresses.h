// Addresses, and parts of them, that the kernel's headers do not name.
#pragma once

#include <linux/tipc.h>

struct tipc_name_address {
  struct tipc_service_addr name;
  __u32 domain;
};

union tipc_address {
  struct tipc_socket_addr id;
  struct tipc_service_range nameseq;
  struct tipc_name_address name;
};

struct sockaddr_ipx {
  sa_family_t sipx_family;
  __be16 sipx_port;
  __be32 sipx_network;
  unsigned char sipx_node[6];
  __u8 sipx_type;
  unsigned char sipx_zero;
};
