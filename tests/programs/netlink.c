// Netlink's framing, headers and errors, and real exchanges with the kernel.
#include "netlink.h"

#include <ifaddrs.h>

static int route;
static struct message message;

static void add_message(int type, int flags, size_t payload) {
  const size_t start = begin_message(&message, type, flags);
  append(&message, counting_bytes(), payload);
  end_record(&message, start);
}

static void framing(void) {
  const size_t sizes[] = {0, 1, 4, 8, 40};
  for (int type = 0; type <= 5; ++type) {
    for (size_t i = 0; i < COUNT(sizes); ++i)
      add_message(type, 0xffff, type == NLMSG_ERROR ? sizes[i] / 4 : sizes[i]);
    show_message(route, &message);
  }
  for (size_t size = 0; size <= 36; size += 3) {
    add_message(NLMSG_NOOP, 0, 1);
    add_message(NLMSG_NOOP, 0, 0);
    message.size = size;
    show_message(route, &message);
  }
  for (int count = 32; count <= 33; ++count) {
    for (int i = 0; i < count; ++i) add_message(NLMSG_NOOP, 0, 0);
    show_message(route, &message);
  }
  add_message(NLMSG_NOOP, 0, 20);
  message.bytes[0] = 8;
  show_message(route, &message);
  SYS(sendto, route, BAD_POINTER, 16, MSG_OOB, NULL, 0);
  SYS(sendto, route, NULL, 16, MSG_OOB, NULL, 0);
}

static void types(void) {
  for (int type = RTM_BASE; type < 124; ++type) {
    add_message(type, 0xf01, 0);
    if (type % 4 == 3) show_message(route, &message);
  }
  const int protocols[][2] = {{NETLINK_USERSOCK, 20},
                              {NETLINK_SOCK_DIAG, 20},
                              {NETLINK_XFRM, 16},
                              {NETLINK_AUDIT, 1100},
                              {NETLINK_KOBJECT_UEVENT, 20}};
  for (size_t i = 0; i < COUNT(protocols); ++i) {
    const int socket = bound_netlink(protocols[i][0], 7);
    for (int type = 0; type < 28; ++type) add_message(protocols[i][1] + type, 0xf01, 0);
    show_message(socket, &message);
  }
}

static void errors(void) {
  const int cases[][3] = {{0, 0, 0},
                          {5, 0, 0},
                          {-9999, 0, 4},
                          {-22, NLM_F_ACK_TLVS, 4},
                          {-1, NLM_F_CAPPED | NLM_F_ACK_TLVS, 0}};
  for (size_t i = 0; i < COUNT(cases); ++i) {
    const size_t start = begin_message(&message, NLMSG_ERROR, cases[i][1]);
    append(&message, &cases[i][0], sizeof(int));
    add_message(RTM_NEWADDR, NLM_F_REQUEST, cases[i][2] * 2);
    for (int type = 0; cases[i][1] && type <= 7; ++type) add_attribute(&message, type, "why", 4);
    end_record(&message, start);
    show_message(route, &message);
  }
}

static void request(int type, int flags, const void* header, size_t size) {
  const size_t start = begin_message(&message, type, NLM_F_REQUEST | flags);
  append(&message, header, size);
  end_record(&message, start);
  SYS(sendto, route, message.bytes, message.size, 0, NULL, 0);
  message.size = 0;
}

static void exchanges(void) {
  static char reply[32768];
  struct sockaddr_nl kernel;
  const struct ifinfomsg missing = {.ifi_index = 999};
  const struct rtmsg inet = {.rtm_family = AF_INET};
  const int one = 1;
  SYS(setsockopt, route, SOL_NETLINK, NETLINK_EXT_ACK, &one, sizeof one);
  request(RTM_GETLINK, 0, &missing, sizeof missing);
  SYS(recvfrom, route, NULL, 0, MSG_PEEK | MSG_TRUNC, NULL, NULL);
  SYS(recvfrom, route, reply, 18, MSG_PEEK | MSG_TRUNC, NULL, NULL);
  SYS(recvfrom, route, reply, sizeof reply, 0, NULL, NULL);
  SYS(recvfrom, route, reply, sizeof reply, MSG_DONTWAIT, NULL, NULL);
  request(RTM_NEWROUTE, NLM_F_ACK | NLM_F_CREATE, &inet, sizeof inet);

  struct iovec rooms[] = {{reply, sizeof reply - 64}, {reply + sizeof reply - 64, 64}};
  struct mmsghdr received = {{&kernel, sizeof kernel, rooms, 2, NULL, 0, 0}, 0};
  SYS(recvmmsg, route, &received, 1, 0, NULL);
  request(RTM_GETROUTE, NLM_F_DUMP, &inet, sizeof inet);
  while (SYS(recvmsg, route, &received, MSG_DONTWAIT) > 0) continue;

  add_message(NLMSG_NOOP, 0, 0);
  struct iovec parts[] = {{message.bytes, message.size}, {"ab", 2}};
  struct mmsghdr sent = {{NULL, 0, parts, 2, NULL, 0, 0}, 0};
  SYS(sendmsg, route, &sent, 0);
  SYS(sendmmsg, route, &sent, 1, 0);
  SYS(write, route, message.bytes, message.size);

  struct ifaddrs* interfaces;
  require(getifaddrs(&interfaces) == 0, "getifaddrs");
  freeifaddrs(interfaces);
}

int main(void) {
  enter_netlink_network();
  route = bound_netlink(NETLINK_ROUTE, 7);
  framing();
  types();
  errors();
  exchanges();
  return 0;
}
