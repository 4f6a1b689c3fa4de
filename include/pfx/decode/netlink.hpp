// The framing that netlink's messages, attributes and next hops have in common.
#pragma once

#include "pfx/decode/network.hpp"

namespace pfx {

constexpr size_t netlink_aligned(size_t length) { return (length + 3) / 4 * 4; }

// Records that each begin with their own length: one alone, or several as an array.
// print(record) is given at least a header's bytes.
template <typename Print>
void print_records(Walker& walker, Value rest, size_t header_size, const FieldId& length_field,
                   Print&& print) {
  const auto step_of = [&](const Value& record) {
    const size_t length = walker.get(length_field, record);
    return length < header_size ? record.bytes.size() : netlink_aligned(length);
  };
  const bool several = rest.bytes.size() >= header_size && step_of(rest) < rest.bytes.size();
  if (several) walker.begin(Compound::array);
  for (uint64_t index = 0; index == 0 || !rest.bytes.empty(); ++index) {
    if (several && index == walker.element_limit()) {
      walker.sink().omitted();
      break;
    }
    if (several) walker.item();
    if (rest.bytes.size() < header_size) {
      print_hex(walker, rest.bytes, walker.string_limit());
      break;
    }
    print(rest.from(0, std::max<size_t>(walker.get(length_field, rest), header_size)));
    rest = rest.from(step_of(rest));
  }
  if (several) walker.end();
}

// [[NAME]=1, …]. Outputs other than text get a plain array, in the same order.
template <typename Number>
void print_indexed(Walker& walker, Bytes bytes, const TypeId& index_names) {
  walker.begin(Compound::array);
  for (size_t index = 0; index < bytes.size() / sizeof(Number); ++index) {
    if (index == walker.element_limit()) {
      walker.sink().omitted();
      break;
    }
    walker.item();
    if (walker.sink().phrase("[")) {
      walker.print(index_names, index);
      walker.sink().phrase("]=");
    }
    walker.sink().integer(load<Number>(bytes.subspan(index * sizeof(Number))),
                          std::is_signed_v<Number> ? Radix::signed_decimal : Radix::decimal);
  }
  walker.end();
}

// `context` is what the values' types may depend on, such as the message's address family.
void print_attributes(Walker& walker, const Value& place, uint8_t set, uint16_t context);

// Types that a selector picks the parts of a payload from.
struct PayloadTypes {
  const TypeId& header;
  const TypeId& family_field;  // all that is shown of a header that is cut short
  const TypeId& attributes;
};

// Each prints what follows a message's own header, as items of the open array.
void print_payload(Walker& walker, const PayloadTypes& types, const Selector& selector,
                   const Value& payload);
void print_unknown_payload(Walker& walker, const Value& payload);
void print_route_payload(Walker& walker, uint16_t message_type, const Value& payload);
void print_diag_payload(Walker& walker, uint16_t message_type, bool is_request,
                        const Value& payload);

}  // namespace pfx
