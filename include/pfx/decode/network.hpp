// What the formatters of socket addresses, control messages and netlink share.
#pragma once

#include "pfx/decode/walker.hpp"

namespace pfx {

// Lets a description choose the type of some bytes: it sees these numbers as `value`.
struct Selector {
  uint64_t packed(size_t length) const {
    return uint64_t{context} << 48 | uint64_t{set} << 40 | uint64_t{kind} << 24 |
           std::min<size_t>(length, 0xffffff);
  }
  Value applied_to(const Value& place) const {
    Value selected = place.from(0);
    selected.number = packed(place.bytes.size());
    return selected;
  }

  uint16_t kind = 0;
  uint8_t set = 0;
  uint16_t context = 0;
};

// Whether the selector's case of the type exists, and the bytes are enough for it.
bool fits(Walker& walker, const TypeId& type, const Selector& selector, const Value& place);
// That case if it fits, or else the bytes in hex, of which `hex_limit` are shown.
void print_selected(Walker& walker, const TypeId& type, const Selector& selector,
                    const Value& place, size_t hex_limit);
void print_hex(Walker& walker, Bytes bytes, size_t limit);
// As under -X verbose, for names that no header of a program has.
void print_with_number(Walker& walker, const TypeId& type, uint64_t number);

// inet_addr("…") or inet_pton(AF_INET6, "…"), by the number of bytes. If the address is the start
// of a larger `room`, -X shows the bytes of all that.
void print_ip_address(Walker& walker, Bytes address, Bytes room = {});
// As a whole member: inet_pton(AF_INET6, "…", &name), or name=inet_addr("…").
void print_ip_member(Walker& walker, std::string_view name, Bytes address);
// Likewise if the family is an internet one and the bytes are enough; else in hex, if there are
// any.
void print_address_member(Walker& walker, std::string_view name, uint64_t family, Bytes bytes);

}  // namespace pfx
