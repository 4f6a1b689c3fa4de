#include "described/netlink_links.hpp"

#include "pfx/decode/comments.hpp"
#include "pfx/decode/netlink.hpp"

namespace pfx::format {

void inet_settings(Walker& walker, const Subject& subject) {
  print_indexed<int32_t>(walker, subject.bytes, type::inet_setting);
}

void inet6_settings(Walker& walker, const Subject& subject) {
  print_indexed<int32_t>(walker, subject.bytes, type::inet6_setting);
}

void inet6_counters(Walker& walker, const Subject& subject) {
  print_indexed<uint64_t>(walker, subject.bytes, type::inet6_counter);
}

void icmp6_counters(Walker& walker, const Subject& subject) {
  print_indexed<uint64_t>(walker, subject.bytes, type::icmp6_counter);
}

void link_kind(Walker& walker, const Subject& subject) {
  const size_t length = until_nul(subject.bytes).size();
  const size_t shown = std::min<size_t>(length, walker.string_limit());
  walker.sink().string(subject.bytes.first(shown), shown < length || length == subject.bytes.size(),
                       StringStyle::data);
}

// Surplus bytes follow as a further item of the attribute.
void vlan_info(Walker& walker, const Subject& subject) {
  walker.print(type::bridge_vlan_info, subject.from(0));
  const Bytes surplus = subject.from(walker.size_of(type::bridge_vlan_info)).bytes;
  if (surplus.empty()) return;
  walker.item();
  print_hex(walker, surplus, walker.string_limit());
}

void bridge_timer(Walker& walker, const Subject& subject) {
  const auto ticks = load<uint64_t>(subject.bytes);
  walker.sink().integer(ticks, Radix::decimal);
  comment_ticks(walker, ticks, 100, 2);
}

}  // namespace pfx::format
