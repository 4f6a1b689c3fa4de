#include "pfx/decode/netlink.hpp"

#include <sys/socket.h>

#include "described/basic.hpp"
#include "described/netlink.hpp"
#include "described/netlink_generic.hpp"
#include "described/netlink_links.hpp"
#include "described/socket_addresses.hpp"
#include "pfx/decode/schema.hpp"
#include "pfx/decode/short_text.hpp"
#include "pfx/records/descriptor.h"

namespace pfx {
namespace {

constexpr uint8_t unknown_protocol = 0xff;
constexpr uint16_t nested_flag = 0x8000, byte_order_flag = 0x4000, attribute_kind_mask = 0x3fff;
constexpr unsigned max_quotations = 2;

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

void print_message(Walker& walker, const Stated& message, uint8_t protocol, unsigned quotations);

// The error number, the request that it answers, and perhaps attributes that explain it. As in
// strace, those follow the request without padding.
void print_error(Walker& walker, const Stated& payload, uint8_t protocol, bool capped,
                 unsigned quotations) {
  const size_t header_size = walker.size_of(type::nlmsghdr);
  if (!payload.can_read(sizeof(int32_t) + header_size)) {
    return walker.sink().address(payload.place.address);
  }
  const Stated request = payload.from(sizeof(int32_t));
  const size_t stated = capped ? 0 : walker.get(field::nlmsghdr_nlmsg_len, request.place);
  const size_t length = std::max(stated, header_size);
  const Stated attributes = request.from(length);

  if (attributes.length != 0) {
    walker.begin(Compound::array);
    walker.item();
  }
  walker.begin(Compound::structure);
  walker.item("error");
  const auto error = load<int32_t>(payload.place.bytes);
  if (error < 0) {
    walker.print(type::error_code, static_cast<uint32_t>(error));
  } else {
    walker.sink().integer(error, Radix::decimal);
  }
  walker.item("msg");
  print_message(walker, request.from(0, length), protocol, quotations + 1);
  walker.end();
  if (attributes.length == 0) return;
  walker.item();
  print_attributes(walker, attributes, constant::error_attributes, 0);
  walker.end();
}

// What follows the header of a message of netlink's own, whatever the protocol.
void print_control_payload(Walker& walker, const Stated& message, uint8_t protocol,
                           unsigned quotations) {
  const size_t header_size = walker.size_of(type::nlmsghdr);
  const uint64_t kind = walker.get(field::nlmsghdr_nlmsg_type, message.place);
  const uint64_t flags = walker.get(field::nlmsghdr_nlmsg_flags, message.place);
  const Stated payload = message.from(header_size);
  walker.item();
  if (kind == constant::nlmsg_error && quotations < max_quotations &&
      payload.length >= sizeof(int32_t) + header_size) {
    print_error(walker, payload, protocol, flags & constant::nlm_f_capped, quotations);
  } else if (kind == constant::nlmsg_done && payload.length == sizeof(int32_t) &&
             payload.can_read(sizeof(int32_t))) {
    walker.sink().integer(load<int32_t>(payload.place.bytes), Radix::signed_decimal);
  } else {
    print_bytes(walker, payload);
  }
}

// For the protocols whose payloads do not begin with an address family.
void print_other_payload(Walker& walker, const Selector& selector, const Stated& payload) {
  walker.item();
  const auto header_size = print_case(walker, type::other_header, selector, payload);
  if (!header_size || payload.length <= *header_size) return;
  if (selector.set == constant::netlink_selinux) return;  // nothing may follow its structs
  walker.item();
  print_case(walker, type::other_attributes, selector, payload.from(*header_size));
}

// `quotations` counts the errors that this message lies within.
void print_message(Walker& walker, const Stated& message, uint8_t protocol, unsigned quotations) {
  const auto kind = static_cast<uint16_t>(walker.get(field::nlmsghdr_nlmsg_type, message.place));
  const Stated payload = message.from(walker.size_of(type::nlmsghdr));
  if (payload.length == 0) return print_header(walker, message.place, {kind, protocol});

  walker.begin(Compound::array);
  walker.item();
  print_header(walker, message.place, {kind, protocol});
  if (kind < constant::nlmsg_min_type || !payload.can_read(1)) {
    print_control_payload(walker, message, protocol, quotations);
  } else if (protocol == constant::netlink_route) {
    print_route_payload(walker, kind, payload);
  } else if (protocol == constant::netlink_sock_diag) {
    const uint64_t flags = walker.get(field::nlmsghdr_nlmsg_flags, message.place);
    print_diag_payload(walker, kind, flags & constant::nlm_f_request, payload);
  } else {
    print_other_payload(walker, {kind, protocol}, payload);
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
  for (const uint64_t flag : {nested_flag, byte_order_flag}) {
    if (!joined || !(flags & flag)) continue;
    walker.print(type::attribute_flags, flag);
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

// The value, and as a further item any bytes after it that its set gives a meaning.
void print_attribute_value(Walker& walker, const Selector& selector, const Stated& value) {
  const auto size = print_case(walker, type::attribute_value, selector, value);
  const Stated tail = value.from(size.value_or(value.length));
  if (tail.length == 0 || !walker.least_size(type::attribute_tail, selector.packed(0))) return;
  walker.item();
  print_case(walker, type::attribute_tail, selector, tail);
}

// Whether strace could fetch a string: it takes one byte more than it shows.
bool can_show(const Walker& walker, const Stated& bytes) {
  return bytes.can_read(std::min(bytes.length, size_t{walker.string_limit()} + 1));
}

}  // namespace

void print_bytes(Walker& walker, const Stated& bytes, StringStyle style) {
  if (!can_show(walker, bytes)) return walker.sink().address(bytes.place.address);
  walker.print_buffer(bytes.place, bytes.length, style);
}

void print_unreadable_rest(Walker& walker, const Stated& rest) {
  walker.sink().omitted();
  walker.sink().comment(ShortText().add_hex(rest.place.address).view());
}

void print_trailing_address(Walker& walker, std::string_view name, uint64_t family,
                            const Stated& bytes) {
  const size_t size = family == AF_INET ? 4 : family == AF_INET6 ? 16 : SIZE_MAX;
  if (bytes.length == 0) return;
  if (bytes.can_read(size)) return print_ip_member(walker, name, bytes.place.bytes.first(size));
  walker.item(name);
  if (bytes.length >= size) return walker.sink().address(bytes.place.address);
  print_bytes(walker, bytes);
}

std::optional<size_t> print_case(Walker& walker, const TypeId& type, const Selector& selector,
                                 const Stated& bytes) {
  const auto size = walker.least_size(type, selector.packed(bytes.length));
  if (!size || *size > bytes.length) {
    print_bytes(walker, bytes);
  } else if (!bytes.can_read(*size != 0 ? *size : bytes.length)) {
    walker.sink().address(bytes.place.address);
  } else {
    walker.print(type, bytes.selected_by(selector));
    return size;
  }
  return {};
}

void print_attributes(Walker& walker, const Stated& attributes, uint8_t set, uint16_t context) {
  const size_t header_size = walker.size_of(type::nlattr);
  print_records(walker, attributes, header_size, field::nlattr_nla_len, [&](const Stated& each) {
    const auto kind =
        static_cast<uint16_t>(walker.get(field::nlattr_nla_type, each.place) & attribute_kind_mask);
    const Selector selector{kind, set, context};
    const Stated value = each.from(header_size);
    if (value.length == 0) return print_attribute_header(walker, each.place, selector);
    walker.begin(Compound::array);
    walker.item();
    print_attribute_header(walker, each.place, selector);
    walker.item();
    print_attribute_value(walker, selector, value);
    walker.end();
    if (set == constant::link_info_attributes) {
      context = with_link_kind(context, kind, value.place.bytes);
    }
  });
}

// The family, which all begin with, and the rest.
void print_unknown_payload(Walker& walker, const Stated& payload) {
  walker.item();
  walker.begin(Compound::structure);
  walker.item("family");
  walker.print(type::address_family, load<uint8_t>(payload.place.bytes));
  if (payload.length > 1) {
    walker.item("data");
    print_bytes(walker, payload.from(1));
  }
  walker.end();
}

void print_payload(Walker& walker, const PayloadTypes& types, const Selector& selector,
                   const Stated& payload) {
  const auto header_size = walker.least_size(types.header, selector.packed(0));
  if (!header_size) return print_unknown_payload(walker, payload);
  walker.item();
  if (!payload.can_read(*header_size)) {
    walker.begin(Compound::structure);
    walker.print_members(types.family_field, payload.selected_by(selector));
    if (payload.length < *header_size) {
      walker.sink().omitted();
    } else {
      walker.item("unreadable", Label::hidden);
      walker.sink().address(payload.place.address + 1);
    }
    return walker.end();
  }
  walker.print(types.header, payload.selected_by(selector));
  const Stated attributes = payload.from(netlink_aligned(*header_size));
  if (attributes.length == 0 || !walker.least_size(types.attributes, selector.packed(0))) return;
  walker.item();
  print_case(walker, types.attributes, selector, attributes);
}

void format::netlink_messages(Walker& walker, const Subject& subject) {
  const uint64_t socket = subject.parameters[0];
  const uint8_t protocol = socket == PFX_NETLINK_UNBOUND ? unknown_protocol : socket - 1;
  const bool is_cut = subject.bytes.size() == schema::max_array_bytes;
  const Stated all(subject, is_cut ? subject.bytes.size()
                                   : std::max<size_t>(subject.parameters[1], subject.bytes.size()));
  if (protocol == constant::netlink_kobject_uevent) return print_device_event(walker, all);
  print_records(walker, all, walker.size_of(type::nlmsghdr), field::nlmsghdr_nlmsg_len,
                [&](const Stated& message) { print_message(walker, message, protocol, 0); });
  if (is_cut) walker.sink().phrase("...");
}

void format::netlink_attributes(Walker& walker, const Subject& subject) {
  print_attributes(walker, stated_value(subject), subject.parameters[1], subject.parameters[2]);
}

void format::surplus_bytes(Walker& walker, const Subject& subject) {
  print_bytes(walker, stated_value(subject));
}

// A NUL in the last place shown is left out. Without one there, the string is marked as unended.
void format::attribute_string(Walker& walker, const Subject& subject) {
  const Stated text = stated_value(subject);
  if (!can_show(walker, text)) return walker.sink().address(subject.address);
  const Bytes shown = text.place.from(0, walker.string_limit()).bytes;
  const bool ended = !shown.empty() && shown.back() == std::byte{0};
  walker.sink().string(shown.first(shown.size() - ended), !ended, StringStyle::data);
}

}  // namespace pfx
