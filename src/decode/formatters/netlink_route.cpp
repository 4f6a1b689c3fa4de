#include "described/netlink_route.hpp"

#include "described/socket_addresses.hpp"
#include "pfx/decode/netlink.hpp"

namespace pfx {
namespace {

// Of a message whose layout is unknown: the family, which all begin with, and the rest.
void print_unknown_payload(Walker& walker, uint8_t family, Bytes rest) {
  walker.begin(Group::structure);
  walker.item("family");
  walker.print(type::address_family, family);
  if (!rest.empty()) {
    walker.item("data");
    print_hex(walker, rest, walker.string_limit());
  }
  walker.end();
}

}  // namespace

void print_route_payload(Walker& walker, uint16_t message_type, const Value& payload) {
  const auto family = load<uint8_t>(payload.bytes);
  const Selector selector{.kind = message_type, .context = family};
  const auto header_size = walker.least_size(type::route_header, selector.packed(0));
  walker.item();
  if (!header_size) return print_unknown_payload(walker, family, payload.from(1).bytes);
  if (payload.bytes.size() < *header_size) {
    walker.begin(Group::structure);
    walker.print_members(type::route_family_field, selector.applied_to(payload));
    walker.sink().omitted();
    return walker.end();
  }
  walker.print(type::route_header, selector.applied_to(payload));
  const Value attributes = payload.from(netlink_aligned(*header_size));
  if (attributes.bytes.empty()) return;
  walker.item();
  print_selected(walker, type::route_attributes, selector, attributes, walker.string_limit());
}

void format::next_hops(Walker& walker, const Subject& subject) {
  const size_t header_size = walker.size_of(type::rtnexthop);
  const Selector nested{.kind = constant::rtm_newroute,
                        .context = static_cast<uint16_t>(subject.parameters[0])};
  print_records(walker, subject.from(0), header_size, field::rtnexthop_rtnh_len,
                [&](const Value& hop) {
                  const Value attributes = hop.from(header_size);
                  if (attributes.bytes.empty()) return walker.print(type::rtnexthop, hop);
                  walker.begin(Group::array);
                  walker.item();
                  walker.print(type::rtnexthop, hop);
                  walker.item();
                  walker.print(type::route_attributes, nested.applied_to(attributes));
                  walker.end();
                });
}

void format::route_via(Walker& walker, const Subject& subject) {
  const auto family = load<uint16_t>(subject.bytes);
  const Bytes address = subject.from(sizeof family).bytes;
  const size_t size = family == constant::af_inet    ? 4
                      : family == constant::af_inet6 ? 16
                                                     : SIZE_MAX;
  walker.begin(Group::structure);
  walker.item("rtvia_family");
  walker.print(type::address_family, family);
  if (address.size() >= size) {
    print_ip_member(walker, "rtvia_addr", address.first(size));
  } else if (!address.empty()) {
    walker.item("rtvia_addr");
    print_hex(walker, address, walker.string_limit());
  }
  walker.end();
}

}  // namespace pfx
