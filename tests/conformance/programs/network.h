// Shared by the programs that use sockets.
#pragma once

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "conformance.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline void raise_loopback(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  const int control = socket(AF_INET, SOCK_DGRAM, 0);
  require(ioctl(control, SIOCSIFFLAGS, &request) == 0 && close(control) == 0, "loopback");
}

// A network of this process's own, with only its loopback interface.
static inline void enter_private_network(void) {
  isolate();
  raise_loopback();
}

static inline struct sockaddr_in loopback_address(int port) {
  return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
}

// 1, 2, 3…, so that a field read from the wrong place shows.
static inline unsigned char* counting_bytes(void) {
  static unsigned char bytes[320] __attribute__((aligned(8)));
  for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = i + 1;
  return bytes;
}
