// The requests and replies of sock_diag, as `ss` exchanges them, and every attribute.
#include <linux/filter.h>
#include <linux/inet_diag.h>
#include <linux/packet_diag.h>
#include <linux/sock_diag.h>

#include "netlink.h"

static int diag;
static struct message message;

struct layout {
  int type;
  int flags;
  int family;
  size_t header_size;
  int last_attribute;
};

// Counting bytes, or else bytes that all have the value `fill`.
static size_t begin_diag(const struct layout* layout, size_t size, int fill) {
  unsigned char header[72];
  fill < 0 ? memcpy(header, counting_bytes(), size) : memset(header, fill, size);
  header[0] = layout->family;
  const size_t start = begin_message(&message, layout->type, layout->flags);
  append(&message, header, size);
  return start;
}

static void show(size_t start) {
  end_record(&message, start);
  show_message(diag, &message);
}

static void show_layout(const struct layout* layout) {
  show(begin_diag(layout, 1, 0));
  show(begin_diag(layout, layout->header_size - 1, 0));
  const int fills[] = {-1, 0, 1, 0xff};
  for (size_t i = 0; i < COUNT(fills); ++i) show(begin_diag(layout, layout->header_size, fills[i]));
  for (int type = 0; type <= layout->last_attribute + 1; ++type) {
    const size_t start = begin_diag(layout, layout->header_size, 0);
    add_values(&message, type);
    show(start);
  }
}

static void filters(const struct layout* request) {
  const int families[] = {AF_UNSPEC, AF_INET, AF_INET6};
  const size_t sizes[] = {4, 6, 8, 12, 16, 28, 32};
  for (int code = 0; code <= INET_DIAG_BC_CGROUP_COND + 1; ++code) {
    for (size_t i = 0; i < COUNT(families); ++i) {
      const unsigned char filter[32] = {code, 8, 12, 0, families[i], 0, 0, 0, 80, 0, 0, 0, 127, 1};
      const size_t start = begin_diag(request, request->header_size, 0);
      for (size_t j = 0; j < COUNT(sizes); ++j) {
        add_attribute(&message, INET_DIAG_REQ_BYTECODE, filter, sizes[j]);
      }
      show(start);
    }
  }
}

static void packet_filter(void) {
  const struct sock_filter program[] = {BPF_STMT(BPF_LD | BPF_ABS, 12), BPF_STMT(BPF_RET, 1)};
  const struct layout reply = {SOCK_DIAG_BY_FAMILY, 0, AF_PACKET, 16, 0};
  const size_t start = begin_diag(&reply, reply.header_size, 0);
  add_attribute(&message, PACKET_DIAG_FILTER, program, sizeof program);
  add_attribute(&message, PACKET_DIAG_FILTER, program, sizeof program - 1);
  show(start);
}

int main(void) {
  enum { BY_FAMILY = SOCK_DIAG_BY_FAMILY, ASK = NLM_F_REQUEST };
  static const struct layout layouts[] = {
      {BY_FAMILY, ASK, AF_INET, 56, 3},       {BY_FAMILY, ASK, AF_INET6, 56, 0},
      {TCPDIAG_GETSOCK, ASK, AF_INET, 60, 1}, {BY_FAMILY, 0, AF_INET, 72, 22},
      {TCPDIAG_GETSOCK, 0, AF_INET6, 72, 0},  {BY_FAMILY, ASK, AF_UNIX, 24, 0},
      {BY_FAMILY, 0, AF_UNIX, 16, 7},         {BY_FAMILY, ASK, AF_NETLINK, 20, 0},
      {BY_FAMILY, 0, AF_NETLINK, 28, 4},      {BY_FAMILY, ASK, AF_PACKET, 20, 0},
      {BY_FAMILY, 0, AF_PACKET, 16, 5},       {BY_FAMILY, ASK, AF_VSOCK, 24, 0}};
  enter_netlink_network();
  diag = bound_netlink(NETLINK_SOCK_DIAG, 7);
  for (size_t i = 0; i < COUNT(layouts); ++i) show_layout(&layouts[i]);
  filters(&layouts[0]);
  packet_filter();
  return 0;
}
