#include "described/socket_options.hpp"

#include <bit>

#include "pfx/decode/network.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void group6_address(Walker& walker, const Subject& subject) {
  print_ip_member(walker, "ipv6mr_multiaddr", subject.bytes);
}

void port_range(Walker& walker, const Subject& subject) {
  const uint64_t low = subject.number & 0xffff, high = subject.number >> 16;
  walker.sink().integer(subject.number, Radix::hex);
  if (!subject.number || walker.sink().constant_style() == ConstantStyle::raw) return;
  ShortText range;
  if (low) range.add_number(low);
  range.add("..");
  if (high) range.add_number(high);
  walker.sink().comment(range.view());
}

void icmp_filter(Walker& walker, const Subject& subject) {
  // Bytes that the caller left out count as set, and the shorter of the two lists is shown.
  const auto missing = static_cast<uint32_t>(UINT64_MAX << 8 * subject.from(0, 4).bytes.size());
  const uint32_t blocked = load<uint32_t>(subject.bytes) | missing;
  const bool inverted = std::popcount(blocked) > 16;
  walker.begin(inverted ? Compound::complement : Compound::set);
  for (uint32_t rest = inverted ? ~blocked : blocked; rest; rest &= rest - 1) {
    walker.item();
    walker.print(type::icmp_type, std::countr_zero(rest));
  }
  walker.end();
}

void cut_field(Walker& walker, const Subject& subject) {
  print_hex(walker, subject.bytes, SIZE_MAX);
}

}  // namespace pfx::format
