#include "described/socket_addresses.hpp"

#include "described/basic.hpp"
#include "described/socket_options.hpp"
#include "pfx/decode/network.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {
namespace {

// With -X, a number in network order shows as its bytes.
template <typename Number>
void print_network_number(Walker& walker, const TypeId& in_host_order, Number number) {
  walker.print_expandable([&] { print_hex(walker, bytes_of(number), SIZE_MAX); },
                          [&] { walker.print(in_host_order, number); });
}

void print_hardware_address(Walker& walker, Bytes bytes, Bytes spelt) {
  ShortText text;
  for (const std::byte byte : spelt) {
    text.add(text.size() ? ":" : "").add_number(static_cast<unsigned>(byte), 16, 2);
  }
  walker.print_expandable([&] { print_hex(walker, bytes, SIZE_MAX); },
                          [&] { walker.print_words(text.view()); });
}

}  // namespace

void socket_address(Walker& walker, const Subject& subject) {
  const auto length = static_cast<int32_t>(subject.parameters[0]);
  constexpr size_t family_size = sizeof(uint16_t);
  if (length < int32_t{family_size}) return walker.sink().address(subject.address);
  // In a struct that the caller cut short, the rest of an address counts as zero.
  const auto padded = load<std::array<std::byte, 128>>(subject.bytes);
  Value place = subject.from(0);
  place.bytes = std::span(padded).first(std::min<size_t>(length, padded.size()));
  const Selector selector{load<uint16_t>(place.bytes)};
  const Bytes rest = place.from(family_size).bytes;
  walker.note_socket_address(place);

  walker.begin(Compound::structure);
  walker.item("sa_family");
  walker.print(type::address_family, selector.kind);
  if (rest.empty()) {
    // An unnamed socket.
  } else if (fits(walker, type::address_by_family, selector, place)) {
    walker.print_members(type::address_by_family, selector.applied_to(place));
  } else {
    walker.item("sa_data");
    walker.sink().string(rest, false, StringStyle::data);
  }
  walker.end();
}

void unix_path(Walker& walker, const Subject& subject) {
  if (!subject.bytes.empty() && subject.bytes[0] == std::byte{0}) {
    return walker.sink().string(subject.bytes.subspan(1), false, StringStyle::abstract);
  }
  walker.sink().string(subject.bytes.first(until_nul(subject.bytes).size()), false,
                       StringStyle::data);
}

void network_port(Walker& walker, const Subject& subject) {
  print_network_number<uint16_t>(walker, type::host_port, subject.number);
}

void network_u32(Walker& walker, const Subject& subject) {
  print_network_number<uint32_t>(walker, type::host_u32, subject.number);
}

void network_protocol(Walker& walker, const Subject& subject) {
  print_network_number<uint16_t>(walker, type::host_protocol, subject.number);
}

void inet_address(Walker& walker, const Subject& subject) {
  print_ip_address(walker, subject.from(0, 4).bytes);
}

void inet6_address(Walker& walker, const Subject& subject) {
  print_ip_address(walker, subject.from(0, 16).bytes);
}

void sin6_address(Walker& walker, const Subject& subject) {
  print_ip_member(walker, "sin6_addr", subject.bytes);
}

void hardware_address(Walker& walker, const Subject& subject) {
  const size_t length = subject.parameters[0];
  const Bytes bytes = subject.from(0, length ? length : SIZE_MAX).bytes;
  print_hardware_address(walker, bytes, bytes);
}

// Without a length, strace spells out all of the address but quotes none of it.
void membership_address(Walker& walker, const Subject& subject) {
  const size_t length = subject.parameters[0];
  const Bytes spelt = subject.from(0, length ? length : SIZE_MAX).bytes;
  print_hardware_address(walker, subject.from(0, length).bytes, spelt);
}

void typed_hardware_address(Walker& walker, const Subject& subject) {
  const auto length = walker.least_size(type::address_of_hardware, subject.parameters[0]);
  print_hardware_address(walker, subject.bytes, subject.from(0, length.value_or(SIZE_MAX)).bytes);
}

void interface_index(Walker& walker, const Subject& subject) {
  const auto& interfaces = walker.context().interfaces;
  const FleetNode* const node = walker.call().thread ? walker.call().thread->node : nullptr;
  const auto found = interfaces.find(node ? node->key_of(subject.number) : subject.number);
  const auto print_number = [&] { walker.sink().integer(subject.number, Radix::decimal); };
  if (found == interfaces.end()) return print_number();
  walker.print_expandable(print_number, [&] {
    walker.begin(Compound::macro, "if_nametoindex");
    walker.item("name", Label::hidden);
    walker.sink().string(std::as_bytes(std::span(found->second)), false, StringStyle::data);
    walker.end();
  });
}

void link_address(Walker& walker, const Subject& subject) {
  const auto [length, room, unused] = subject.parameters;
  walker.begin(Compound::array);
  for (const std::byte byte :
       walker.memory(subject.number, std::min(length, room), subject.phase).bytes) {
    walker.item();
    walker.print(type::hex_byte, static_cast<uint8_t>(byte));
  }
  if (length > room) walker.sink().omitted();
  walker.end();
}

void algorithm_mask(Walker& walker, const Subject& subject) {
  const uint64_t known = subject.number & constant::crypto_alg_kern_driver_only;
  walker.sink().integer(subject.number, Radix::hex);
  if (!subject.number || walker.sink().constant_style() == ConstantStyle::raw) return;
  ShortText names;
  names.add(known ? "CRYPTO_ALG_KERN_DRIVER_ONLY" : "CRYPTO_ALG_???");
  if (known && known != subject.number) names.add("|").add_hex(subject.number - known);
  walker.sink().comment(names.view());
}

void algorithm_name(Walker& walker, const Subject& subject) {
  const Bytes room = walker.memory(subject.number, subject.parameters[0], subject.phase).bytes;
  const size_t length = until_nul(room).size();
  const bool cut = length && length == room.size();
  walker.sink().string(room.first(length - cut), cut, StringStyle::data);
}

}  // namespace pfx::format
