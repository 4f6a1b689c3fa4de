// The framing that netlink's messages, attributes and next hops have in common.
#pragma once

#include "pfx/decode/network.hpp"

namespace pfx {

constexpr size_t netlink_aligned(size_t length) { return (length + 3) / 4 * 4; }

// Bytes of a stated length. `place` holds those that could be read, which may be fewer.
struct Stated {
  Stated(const Value& start, size_t stated) : place(start.from(0, stated)), length(stated) {}

  Stated from(size_t offset, size_t size = SIZE_MAX) const {
    return {place.from(offset), std::min(size, length - std::min(offset, length))};
  }
  bool can_read(size_t size) const { return place.bytes.size() >= size; }
  Value selected_by(const Selector& selector) const {
    Value selected = place;
    selected.number = selector.packed(length);
    return selected;
  }

  Value place;
  size_t length;
};

// Cut at -s; the address, unless all that is shown can be read.
void print_bytes(Walker& walker, const Stated& bytes, StringStyle style = StringStyle::hex);
// "... /* 0x7f… */": an array goes on in memory that cannot be read.
void print_unreadable_rest(Walker& walker, const Stated& rest);
// As print_address_member, for an address that ends a struct.
void print_trailing_address(Walker& walker, std::string_view name, uint64_t family,
                            const Stated& bytes);
// The selector's case of a type; hex if there is none or the bytes are too few for it; the address
// if they cannot be read. Returns how many bytes the case needs, if it was shown.
std::optional<size_t> print_case(Walker& walker, const TypeId& type, const Selector& selector,
                                 const Stated& bytes);

// Records that each begin with their own length: one alone, or several as an array.
// print(record) can read at least a header.
template <typename Print>
void print_records(Walker& walker, Stated rest, size_t header_size, const FieldId& length_field,
                   Print&& print) {
  if (rest.length < header_size) return print_bytes(walker, rest);
  if (!rest.can_read(header_size)) return walker.sink().address(rest.place.address);
  const auto step_of = [&](const Stated& record) {
    const size_t length = walker.get(length_field, record.place);
    return length < header_size ? record.length : netlink_aligned(length);
  };
  const bool several = step_of(rest) < rest.length;
  if (several) walker.begin(Compound::array);
  for (uint64_t index = 0; rest.length != 0; ++index) {
    if (rest.length < header_size) {
      walker.item();
      print_bytes(walker, rest);
      break;
    }
    if (!rest.can_read(header_size)) {
      print_unreadable_rest(walker, rest);
      break;
    }
    if (several && index == walker.element_limit()) {
      walker.sink().omitted();
      break;
    }
    if (several) walker.item();
    print(rest.from(0, std::max<size_t>(walker.get(length_field, rest.place), header_size)));
    rest = rest.from(step_of(rest));
  }
  if (several) walker.end();
}

// [[NAME]=1, …]. Outputs other than text get a plain array, in the same order.
template <typename Number>
void print_indexed(Walker& walker, const Stated& numbers, const TypeId& index_names) {
  walker.begin(Compound::array);
  for (size_t index = 0; index < numbers.length / sizeof(Number); ++index) {
    const Stated number = numbers.from(index * sizeof(Number));
    if (!number.can_read(sizeof(Number))) {
      print_unreadable_rest(walker, number);
      break;
    }
    if (index == walker.element_limit()) {
      walker.sink().omitted();
      break;
    }
    walker.item();
    if (walker.sink().phrase("[")) {
      walker.print(index_names, index);
      walker.sink().phrase("]=");
    }
    walker.sink().integer(load<Number>(number.place.bytes),
                          std::is_signed_v<Number> ? Radix::signed_decimal : Radix::decimal);
  }
  walker.end();
}

template <typename Number>
void print_indexed(Walker& walker, Bytes numbers, const TypeId& index_names) {
  print_indexed<Number>(walker, Stated({.bytes = numbers}, numbers.size()), index_names);
}

// For the formatter of an attribute's value, whose first parameter is the stated length.
inline Stated stated_value(const Subject& subject) { return {subject, subject.parameters[0]}; }

// `context` is what the values' types may depend on, such as the message's address family.
void print_attributes(Walker& walker, const Stated& attributes, uint8_t set, uint16_t context);

// Types that a selector picks the parts of a payload from.
struct PayloadTypes {
  const TypeId& header;
  const TypeId& family_field;  // all that is shown of a header that is cut short
  const TypeId& attributes;
};

// Each prints what follows a message's own header, as items of the open array. The first byte,
// which is an address family, can be read.
void print_payload(Walker& walker, const PayloadTypes& types, const Selector& selector,
                   const Stated& payload);
void print_unknown_payload(Walker& walker, const Stated& payload);
void print_route_payload(Walker& walker, uint16_t message_type, const Stated& payload);
void print_diag_payload(Walker& walker, uint16_t message_type, bool is_request,
                        const Stated& payload);

void print_device_event(Walker& walker, const Stated& event);

}  // namespace pfx
