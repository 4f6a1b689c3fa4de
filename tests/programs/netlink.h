// Builds netlink messages. strace learns a socket's protocol only within its own network
// namespace, so the test makes one for these programs and their tracers together.
#pragma once

#include <linux/netlink.h>
#include <linux/rtnetlink.h>

#include "../conformance/programs/network.h"

struct message {
  unsigned char bytes[4096] __attribute__((aligned(8)));
  size_t size;
};

static inline void enter_netlink_network(void) {
  if (!getenv("PFX_NETWORK")) isolate();
  raise_loopback();
}

static inline int bound_netlink(int protocol, int port) {
  const struct sockaddr_nl address = {AF_NETLINK, 0, port, 0};
  const int socket = SYS(socket, AF_NETLINK, SOCK_RAW, protocol);
  require(SYS(bind, socket, &address, sizeof address) == 0, "a netlink socket");
  return socket;
}

// Returns where the bytes begin.
static inline size_t append(struct message* message, const void* bytes, size_t size) {
  const size_t start = NLMSG_ALIGN(message->size);
  require(start + size <= sizeof message->bytes, "room in a message");
  memset(message->bytes + message->size, 0, start - message->size);
  memcpy(message->bytes + start, bytes, size);
  message->size = start + size;
  return start;
}

static inline size_t begin_message(struct message* message, int type, int flags) {
  const struct nlmsghdr header = {sizeof header, type, flags, 1, 0};
  return append(message, &header, sizeof header);
}

static inline size_t begin_attribute(struct message* message, int type) {
  const struct nlattr header = {sizeof header, type};
  return append(message, &header, sizeof header);
}

// Ends a message or an attribute; the low half of either's length comes first.
static inline void end_record(struct message* message, size_t start) {
  const uint16_t length = message->size - start;
  memcpy(message->bytes + start, &length, sizeof length);
}

static inline void add_attribute(struct message* message, int type, const void* value,
                                 size_t size) {
  const size_t start = begin_attribute(message, type);
  append(message, value, size);
  end_record(message, start);
}

// Netlink refuses MSG_OOB before it looks at the message, so anything can be shown this way.
static inline void show_message(int socket, struct message* message) {
  SYS(sendto, socket, message->bytes, message->size, MSG_OOB, NULL, 0);
  message->size = 0;
}

// The attribute several times, with values of several sizes.
static inline void add_values(struct message* message, int type) {
  const size_t sizes[] = {0, 1, 2, 4, 8, 16, 40};
  const uint32_t one[4] = {1}, all_set[4] = {-1, -1, -1, -1};
  for (size_t i = 0; i < COUNT(sizes); ++i)
    add_attribute(message, type, counting_bytes(), sizes[i]);
  add_attribute(message, type, one, sizeof one);
  add_attribute(message, type, all_set, sizeof all_set);
}
