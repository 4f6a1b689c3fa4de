#include "pfx/decode/network.hpp"

#include <arpa/inet.h>

#include "pfx/decode/short_text.hpp"

namespace pfx {
namespace {

using AddressText = std::array<char, INET6_ADDRSTRLEN>;

bool is_ipv6(Bytes address) { return address.size() == sizeof(in6_addr); }

AddressText text_of(Bytes address) {
  const auto padded = load<in6_addr>(address);
  AddressText text{};
  inet_ntop(is_ipv6(address) ? AF_INET6 : AF_INET, &padded, text.data(), text.size());
  return text;
}

// Leaves the macro open, for a further item.
void begin_conversion(Walker& walker, Bytes address) {
  walker.begin(Compound::macro, is_ipv6(address) ? "inet_pton" : "inet_addr");
  if (is_ipv6(address)) {
    walker.item("family", Label::hidden);
    walker.sink().constant({AF_INET6, "AF_INET6"});
  }
  walker.item("address", Label::hidden);
  const AddressText text = text_of(address);
  walker.sink().string(std::as_bytes(std::span(std::string_view(text.data()))), false,
                       StringStyle::data);
}

}  // namespace

bool fits(Walker& walker, const TypeId& type, const Selector& selector, const Value& place) {
  const auto needed = walker.least_size(type, selector.packed(place.bytes.size()));
  return needed && *needed <= place.bytes.size();
}

void print_selected(Walker& walker, const TypeId& type, const Selector& selector,
                    const Value& place, size_t hex_limit) {
  if (!fits(walker, type, selector, place)) return print_hex(walker, place.bytes, hex_limit);
  walker.print(type, selector.applied_to(place));
}

void print_hex(Walker& walker, Bytes bytes, size_t limit) {
  walker.sink().string(bytes.first(std::min(limit, bytes.size())), bytes.size() > limit,
                       StringStyle::hex);
}

void print_with_number(Walker& walker, const TypeId& type, uint64_t number) {
  ValueSink& sink = walker.sink();
  const ConstantStyle style = sink.constant_style();
  if (style == ConstantStyle::abbrev) sink.set_constant_style(ConstantStyle::verbose);
  walker.print(type, number);
  sink.set_constant_style(style);
}

void print_ip_address(Walker& walker, Bytes address, Bytes room) {
  walker.print_expandable([&] { print_hex(walker, room.empty() ? address : room, SIZE_MAX); },
                          [&] {
                            begin_conversion(walker, address);
                            walker.end();
                          });
}

void print_ip_member(Walker& walker, std::string_view name, Bytes address) {
  if (!is_ipv6(address) || walker.sink().constant_style() != ConstantStyle::abbrev) {
    walker.item(name);
    return print_ip_address(walker, address);
  }
  walker.item(name, Label::hidden);
  begin_conversion(walker, address);
  walker.item("field", Label::hidden);
  walker.print_words(ShortText().add("&").add(name).view());
  walker.end();
}

void print_address_member(Walker& walker, std::string_view name, uint64_t family, Bytes bytes) {
  const size_t size = family == AF_INET    ? sizeof(in_addr)
                      : family == AF_INET6 ? sizeof(in6_addr)
                                           : SIZE_MAX;
  if (bytes.empty()) return;
  if (bytes.size() == size) return print_ip_member(walker, name, bytes);
  walker.item(name);
  if (bytes.size() > size) return print_ip_address(walker, bytes.first(size), bytes);
  print_hex(walker, bytes, SIZE_MAX);
}

}  // namespace pfx
