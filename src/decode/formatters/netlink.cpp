#include "pfx/decode/netlink.hpp"

#include "described/basic.hpp"
#include "described/netlink.hpp"
#include "described/netlink_links.hpp"
#include "described/socket_addresses.hpp"
#include "pfx/decode/schema.hpp"
#include "pfx/records/descriptor.h"

namespace pfx {
namespace {

constexpr uint8_t unknown_protocol = 0xff;
constexpr uint16_t attribute_kind_mask = 0x3fff;

// A field of the header, as the protocol and the message's type have it shown.
void print_header_field(Walker& walker, std::string_view name, const TypeId& type,
                        const Selector& selector, const Value& place) {
  walker.item(name);
  walker.print(type, selector.applied_to(place));
}

void print_header(Walker& walker, const Value& message, const Selector& selector) {
  walker.begin(Compound::structure);
  walker.print(field::nlmsghdr_nlmsg_len, message);
  print_header_field(walker, "nlmsg_type", type::netlink_message_type, selector,
                     walker.place_of(field::nlmsghdr_nlmsg_type, message));
  print_header_field(walker, "nlmsg_flags", type::netlink_message_flags, selector,
                     walker.place_of(field::nlmsghdr_nlmsg_flags, message));
  walker.print(field::nlmsghdr_nlmsg_seq, message);
  walker.print(field::nlmsghdr_nlmsg_pid, message);
  walker.end();
}

void print_message(Walker& walker, const Value& message, uint8_t protocol, bool is_quoted);

// The error number, the request that it answers, and perhaps attributes that explain it.
void print_error(Walker& walker, const Value& payload, uint8_t protocol, bool capped) {
  const size_t header_size = walker.size_of(type::nlmsghdr);
  const Value request = payload.from(sizeof(int32_t));
  const size_t stated = walker.get(field::nlmsghdr_nlmsg_len, request);
  const size_t length = capped ? header_size : stated < header_size ? request.bytes.size() : stated;
  const Value attributes = request.from(netlink_aligned(length));

  if (!attributes.bytes.empty()) {
    walker.begin(Compound::array);
    walker.item();
  }
  walker.begin(Compound::structure);
  walker.item("error");
  const auto error = load<int32_t>(payload.bytes);
  if (error < 0) {
    walker.print(type::error_code, static_cast<uint32_t>(error));
  } else {
    walker.sink().integer(error, Radix::decimal);
  }
  walker.item("msg");
  print_message(walker, request.from(0, stated < header_size ? header_size : length), protocol,
                true);
  walker.end();
  if (attributes.bytes.empty()) return;
  walker.item();
  print_attributes(walker, attributes, constant::error_attributes, 0);
  walker.end();
}

// An error within a request that an error quotes stays bytes, which bounds the nesting.
void print_message(Walker& walker, const Value& message, uint8_t protocol, bool is_quoted) {
  const size_t header_size = walker.size_of(type::nlmsghdr);
  const auto kind = static_cast<uint16_t>(walker.get(field::nlmsghdr_nlmsg_type, message));
  const Value payload = message.from(header_size);
  if (payload.bytes.empty()) return print_header(walker, message, {kind, protocol});

  walker.begin(Compound::array);
  walker.item();
  print_header(walker, message, {kind, protocol});
  if (protocol == constant::netlink_route && kind >= constant::nlmsg_min_type) {
    print_route_payload(walker, kind, payload);
    return walker.end();
  }
  const uint64_t flags = walker.get(field::nlmsghdr_nlmsg_flags, message);
  if (protocol == constant::netlink_sock_diag && kind >= constant::nlmsg_min_type) {
    print_diag_payload(walker, kind, flags & constant::nlm_f_request, payload);
    return walker.end();
  }
  walker.item();
  if (kind == constant::nlmsg_error && !is_quoted &&
      payload.bytes.size() >= sizeof(int32_t) + header_size) {
    print_error(walker, payload, protocol, flags & constant::nlm_f_capped);
  } else if (kind == constant::nlmsg_done && payload.bytes.size() == sizeof(int32_t)) {
    walker.sink().integer(load<int32_t>(payload.bytes), Radix::signed_decimal);
  } else {
    print_hex(walker, payload.bytes, walker.string_limit());
  }
  walker.end();
}

void print_attribute_header(Walker& walker, const Value& attribute, const Selector& selector) {
  const uint64_t flags = walker.get(field::nlattr_nla_type, attribute) & ~attribute_kind_mask;
  walker.begin(Compound::structure);
  walker.print(field::nlattr_nla_len, attribute);
  walker.item("nla_type");
  // Text joins the flags and the name; other outputs get the flags as a member of their own.
  const bool joined = flags && walker.takes_text();
  if (joined) {
    walker.print(type::attribute_flags, flags);
    walker.sink().phrase("|");
  }
  walker.print(type::attribute_name,
               selector.applied_to({.in_memory = true, .bytes = bytes_of(selector.kind)}));
  if (flags && !joined) {
    walker.item("nla_flags");
    walker.print(type::attribute_flags, flags);
  }
  walker.end();
}

// A link's data has the layout that the kind named before it gives.
uint16_t with_link_kind(uint16_t context, uint16_t attribute, Bytes value) {
  const std::string_view name = until_nul(value);
  const uint16_t kind = name == "bridge" ? constant::bridge_kind
                        : name == "tun"  ? constant::tun_kind
                        : name == "can"  ? constant::can_kind
                                         : 0;
  if (attribute == constant::ifla_info_kind) return (context & 0xff00) | kind;
  if (attribute == constant::ifla_info_slave_kind) return (context & 0xff) | kind << 8;
  return context;
}

}  // namespace

void print_attributes(Walker& walker, const Value& place, uint8_t set, uint16_t context) {
  const size_t header_size = walker.size_of(type::nlattr);
  print_records(walker, place, header_size, field::nlattr_nla_len, [&](const Value& attribute) {
    const auto kind =
        static_cast<uint16_t>(walker.get(field::nlattr_nla_type, attribute) & attribute_kind_mask);
    const Selector selector{kind, set, context};
    const Value value = attribute.from(header_size);
    if (value.bytes.empty()) return print_attribute_header(walker, attribute, selector);
    walker.begin(Compound::array);
    walker.item();
    print_attribute_header(walker, attribute, selector);
    walker.item();
    print_selected(walker, type::attribute_value, selector, value, walker.string_limit());
    walker.end();
    if (set == constant::link_info_attributes) context = with_link_kind(context, kind, value.bytes);
  });
}

// The family, which all begin with, and the rest.
void print_unknown_payload(Walker& walker, const Value& payload) {
  walker.item();
  walker.begin(Compound::structure);
  walker.item("family");
  walker.print(type::address_family, load<uint8_t>(payload.bytes));
  if (payload.bytes.size() > 1) {
    walker.item("data");
    print_hex(walker, payload.from(1).bytes, walker.string_limit());
  }
  walker.end();
}

void print_payload(Walker& walker, const PayloadTypes& types, const Selector& selector,
                   const Value& payload) {
  const auto header_size = walker.least_size(types.header, selector.packed(0));
  if (!header_size) return print_unknown_payload(walker, payload);
  walker.item();
  if (payload.bytes.size() < *header_size) {
    walker.begin(Compound::structure);
    walker.print_members(types.family_field, selector.applied_to(payload));
    walker.sink().omitted();
    return walker.end();
  }
  walker.print(types.header, selector.applied_to(payload));
  const Value attributes = payload.from(netlink_aligned(*header_size));
  if (attributes.bytes.empty() || !fits(walker, types.attributes, selector, attributes)) return;
  walker.item();
  walker.print(types.attributes, selector.applied_to(attributes));
}

void format::netlink_messages(Walker& walker, const Subject& subject) {
  const uint64_t socket = subject.parameters[0];
  const uint8_t protocol = socket == PFX_NETLINK_UNBOUND ? unknown_protocol : socket - 1;
  if (protocol == constant::netlink_kobject_uevent) {
    return walker.print_buffer(subject, subject.bytes.size());
  }
  print_records(walker, subject.from(0), walker.size_of(type::nlmsghdr), field::nlmsghdr_nlmsg_len,
                [&](const Value& message) { print_message(walker, message, protocol, false); });
  if (subject.bytes.size() == schema::max_array_bytes) walker.sink().phrase("...");
}

void format::netlink_attributes(Walker& walker, const Subject& subject) {
  print_attributes(walker, subject.from(0), subject.parameters[0], subject.parameters[1]);
}

// Shown up to its last byte, which is left out if it is the NUL, and else marked as missing.
void format::attribute_string(Walker& walker, const Subject& subject) {
  const bool ended = !subject.bytes.empty() && subject.bytes.back() == std::byte{0};
  const size_t length = subject.bytes.size() - ended;
  const size_t shown = std::min<size_t>(length, walker.string_limit());
  walker.sink().string(subject.bytes.first(shown), shown < length || !ended, StringStyle::data);
}

}  // namespace pfx
