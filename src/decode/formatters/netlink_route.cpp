#include "described/netlink_route.hpp"

#include "described/socket_addresses.hpp"
#include "pfx/decode/netlink.hpp"

namespace pfx {

void print_route_payload(Walker& walker, uint16_t message_type, const Value& payload) {
  print_payload(walker, {type::route_header, type::route_family_field, type::route_attributes},
                {.kind = message_type, .context = load<uint8_t>(payload.bytes)}, payload);
}

void format::next_hops(Walker& walker, const Subject& subject) {
  const size_t header_size = walker.size_of(type::rtnexthop);
  const Selector nested{.kind = constant::rtm_newroute,
                        .context = static_cast<uint16_t>(subject.parameters[0])};
  print_records(walker, subject.from(0), header_size, field::rtnexthop_rtnh_len,
                [&](const Value& hop) {
                  const Value attributes = hop.from(header_size);
                  if (attributes.bytes.empty()) return walker.print(type::rtnexthop, hop);
                  walker.begin(Compound::array);
                  walker.item();
                  walker.print(type::rtnexthop, hop);
                  walker.item();
                  walker.print(type::route_attributes, nested.applied_to(attributes));
                  walker.end();
                });
}

void format::route_via(Walker& walker, const Subject& subject) {
  const auto family = load<uint16_t>(subject.bytes);
  walker.begin(Compound::structure);
  walker.item("rtvia_family");
  walker.print(type::address_family, family);
  print_address_member(walker, "rtvia_addr", family, subject.from(sizeof family).bytes);
  walker.end();
}

}  // namespace pfx
