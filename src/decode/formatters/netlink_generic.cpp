#include "described/netlink_generic.hpp"

#include <arpa/inet.h>

#include "described/netlink.hpp"
#include "pfx/decode/netlink.hpp"
#include "pfx/records/netlink_family.hpp"

namespace pfx {
namespace {

// A recording may hold any bytes as a name.
bool is_fit_for_a_constant(std::string_view name) {
  return std::ranges::all_of(name,
                             [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

}  // namespace

// The kernel's own events are plain text.
void print_device_event(Walker& walker, const Stated& event) {
  const size_t header_size = walker.size_of(type::udev_header);
  if (!event.can_read(header_size) || until_nul(event.place.bytes) != "libudev") {
    return print_bytes(walker, event, StringStyle::data);
  }
  if (event.length == header_size) return walker.print(type::udev_header, event.place);
  walker.begin(Compound::array);
  walker.item();
  walker.print(type::udev_header, event.place);
  walker.item();
  print_bytes(walker, event.from(header_size), StringStyle::data);
  walker.end();
}

void format::generic_family(Walker& walker, const Subject& subject) {
  const auto& names = walker.context().interfaces;
  const FleetNode* const node = walker.call().thread ? walker.call().thread->node : nullptr;
  const uint64_t key = netlink_family_key(subject.number);
  const auto found = names.find(node ? node->key_of(key) : key);
  std::string_view name = subject.number == constant::genl_id_ctrl ? "nlctrl" : "";
  if (found != names.end() && is_fit_for_a_constant(found->second)) name = found->second;
  walker.sink().constant({subject.number, name, Radix::hex, "GENERIC_FAMILY_???"});
}

void format::netfilter_type(Walker& walker, const Subject& subject) {
  if (!walker.takes_text()) return walker.sink().constant({subject.number, {}});
  walker.print(type::netfilter_subsystem, subject.number >> 8);
  walker.sink().phrase("<<8|");
  walker.print(type::netfilter_command, subject.number);
}

void format::swapped(Walker& walker, const Subject& subject) {
  const bool is_short = subject.width == sizeof(uint16_t);
  const uint32_t number = is_short ? ntohs(subject.number) : ntohl(subject.number);
  walker.begin(Compound::macro, is_short ? "htons" : "htonl");
  const uint64_t way = subject.parameters[0];
  walker.item(way == constant::as_protocol  ? "protocol"
              : way == constant::as_network ? "network"
                                            : "number",
              Label::hidden);
  walker.print(type::in_host_order, way << 32 | number);
  walker.end();
}

}  // namespace pfx
