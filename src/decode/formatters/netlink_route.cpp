#include "described/netlink_route.hpp"

#include "described/netlink_forwarding.hpp"
#include "described/socket_addresses.hpp"
#include "pfx/decode/netlink.hpp"

namespace pfx {

void print_route_payload(Walker& walker, uint16_t message_type, const Stated& payload) {
  print_payload(walker, {type::route_header, type::route_family_field, type::route_attributes},
                {.kind = message_type, .context = load<uint8_t>(payload.place.bytes)}, payload);
}

void format::next_hops(Walker& walker, const Subject& subject) {
  const size_t header_size = walker.size_of(type::rtnexthop);
  const Selector nested{.kind = constant::rtm_newroute,
                        .context = static_cast<uint16_t>(subject.parameters[1])};
  print_records(walker, stated_value(subject), header_size, field::rtnexthop_rtnh_len,
                [&](const Stated& hop) {
                  const Stated attributes = hop.from(header_size);
                  if (attributes.length == 0) return walker.print(type::rtnexthop, hop.place);
                  walker.begin(Compound::array);
                  walker.item();
                  walker.print(type::rtnexthop, hop.place);
                  walker.item();
                  walker.print(type::route_attributes, attributes.selected_by(nested));
                  walker.end();
                });
}

void format::route_via(Walker& walker, const Subject& subject) {
  const auto family = load<uint16_t>(subject.bytes);
  walker.begin(Compound::structure);
  walker.item("rtvia_family");
  walker.print(type::address_family, family);
  print_trailing_address(walker, "rtvia_addr", family, stated_value(subject).from(sizeof family));
  walker.end();
}

void format::protocol_number(Walker& walker, const Subject& subject) {
  walker.print(type::wide_protocol, load<uint64_t>(subject.bytes));
}

void format::group_address(Walker& walker, const Subject& subject) {
  print_address_member(walker, "u", subject.parameters[0], subject.bytes);
}

}  // namespace pfx
