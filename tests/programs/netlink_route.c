// Every attribute of route netlink's messages, with values of several sizes.
#include "netlink.h"

static int route;
static struct message message;

// Where attributes of one set are found.
struct nest {
  int type;
  size_t header_size;
  int family;
  int last_attribute;
  int path[4];  // ends at 0
  const char* link_kind;
};

static void show_nest(const struct nest* nest) {
  for (int type = 0; type <= nest->last_attribute + 1; ++type) {
    // strace never returns from a next hop of length zero.
    if (nest->type == RTM_NEWROUTE && type == RTA_MULTIPATH) continue;
    const unsigned char header[20] = {nest->family};
    size_t starts[COUNT(nest->path) + 1] = {begin_message(&message, nest->type, 0)}, depth = 0;
    append(&message, header, nest->header_size);
    for (; nest->path[depth]; ++depth) {
      if (depth == 1 && nest->link_kind) {
        add_attribute(&message, nest->path[depth] - 1, nest->link_kind,
                      strlen(nest->link_kind) + 1);
      }
      starts[depth + 1] = begin_attribute(&message, nest->path[depth] | (depth ? NLA_F_NESTED : 0));
    }
    add_values(&message, type);
    for (size_t level = 0; level <= depth; ++level) end_record(&message, starts[level]);
    show_message(route, &message);
  }
}

static void attributes(void) {
  static const struct nest nests[] = {
      {RTM_NEWLINK, 16, AF_UNSPEC, 69, {0}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 5, {IFLA_LINKINFO}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 50, {IFLA_LINKINFO, IFLA_INFO_DATA}, "bridge"},
      {RTM_NEWLINK, 16, AF_UNSPEC, 7, {IFLA_LINKINFO, IFLA_INFO_DATA, 47}, "bridge"},
      {RTM_NEWLINK, 16, AF_UNSPEC, 9, {IFLA_LINKINFO, IFLA_INFO_DATA}, "tun"},
      {RTM_NEWLINK, 16, AF_UNSPEC, 0, {IFLA_LINKINFO, IFLA_INFO_DATA}, "veth"},
      {RTM_NEWLINK, 16, AF_UNSPEC, 1, {IFLA_LINKINFO, IFLA_INFO_SLAVE_DATA}, "bridge"},
      {RTM_NEWLINK, 16, AF_UNSPEC, 1, {IFLA_AF_SPEC, AF_INET}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 9, {IFLA_AF_SPEC, AF_INET6}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 2, {IFLA_AF_SPEC, AF_MCTP}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 8, {IFLA_XDP}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 2, {IFLA_PROTO_DOWN_REASON}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 13, {IFLA_VFINFO_LIST, IFLA_VF_INFO}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 8, {IFLA_VFINFO_LIST, IFLA_VF_INFO, IFLA_VF_STATS}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 1, {IFLA_VFINFO_LIST, IFLA_VF_INFO, IFLA_VF_VLAN_LIST}, NULL},
      {RTM_NEWLINK, 16, AF_UNSPEC, 7, {IFLA_VF_PORTS, IFLA_VF_PORT}, NULL},
      {RTM_SETLINK, 16, AF_BRIDGE, 45, {IFLA_PROTINFO}, NULL},
      {RTM_SETLINK, 16, AF_BRIDGE, 6, {IFLA_AF_SPEC}, NULL},
      {RTM_SETLINK, 16, AF_BRIDGE, 3, {IFLA_AF_SPEC, 3}, NULL},
      {RTM_NEWADDR, 8, AF_INET, 11, {0}, NULL},
      {RTM_DELADDR, 8, AF_INET6, 1, {0}, NULL},
      {RTM_NEWROUTE, 12, AF_INET6, 31, {0}, NULL},
      {RTM_GETROUTE, 12, AF_INET, 17, {RTA_METRICS}, NULL},
      {RTM_NEWNEIGH, 12, AF_INET, 17, {0}, NULL},
      {RTM_NEWNEIGH, 12, AF_BRIDGE, 2, {NDA_FDB_EXT_ATTRS}, NULL},
      {RTM_NEWRULE, 12, AF_INET, 30, {0}, NULL},
      {RTM_NEWADDRLABEL, 12, AF_INET6, 2, {0}, NULL},
      {RTM_NEWNETCONF, 4, AF_INET, 9, {0}, NULL},
      {RTM_NEWNSID, 4, AF_UNSPEC, 5, {0}, NULL},
      {RTM_NEWQDISC, 20, AF_UNSPEC, 16, {0}, NULL},
      {RTM_NEWTCLASS, 20, AF_UNSPEC, 8, {TCA_STATS2}, NULL},
      {RTM_NEWTFILTER, 20, AF_UNSPEC, 2, {TCA_STAB}, NULL},
      {RTM_NEWNEIGHTBL, 4, AF_INET, 9, {0}, NULL},
      {RTM_SETNEIGHTBL, 4, AF_INET, 19, {NDTA_PARMS}, NULL}};
  for (size_t i = 0; i < COUNT(nests); ++i) show_nest(&nests[i]);
}

static void headers(void) {
  const int types[] = {RTM_GETLINK,      RTM_GETADDR,      RTM_GETROUTE,   RTM_GETNEIGH,
                       RTM_GETRULE,      RTM_GETADDRLABEL, RTM_GETNETCONF, RTM_GETNSID,
                       RTM_GETMULTICAST, RTM_NEWPREFIX,    RTM_GETQDISC,   RTM_GETCHAIN,
                       RTM_GETNEIGHTBL};
  const size_t sizes[] = {1, 4, 8, 12, 16, 18, 20};
  unsigned char all_set[20];
  memset(all_set, 0xff, sizeof all_set);
  for (size_t i = 0; i < COUNT(types); ++i) {
    for (size_t j = 0; j < 2 * COUNT(sizes); ++j) {
      const size_t start = begin_message(&message, types[i], 0);
      append(&message, j % 2 ? all_set : counting_bytes(), sizes[j / 2]);
      end_record(&message, start);
      show_message(route, &message);
    }
  }
}

static void statistics(void) {
  const struct ifinfomsg header = {0};
  const size_t sizes[] = {88, 92, 96, 184, 192, 200, 256};
  for (size_t i = 0; i < COUNT(sizes); ++i) {
    const size_t start = begin_message(&message, RTM_NEWLINK, 0);
    append(&message, &header, sizeof header);
    add_attribute(&message, IFLA_STATS, counting_bytes(), sizes[i]);
    add_attribute(&message, IFLA_STATS64, counting_bytes(), sizes[i]);
    end_record(&message, start);
    show_message(route, &message);
  }
}

int main(void) {
  enter_netlink_network();
  route = bound_netlink(NETLINK_ROUTE, 7);
  attributes();
  headers();
  statistics();
  return 0;
}
