#include "described/netlink_links.hpp"

#include "described/netlink_statistics.hpp"
#include "pfx/decode/comments.hpp"
#include "pfx/decode/netlink.hpp"

namespace pfx::format {

void inet_settings(Walker& walker, const Subject& subject) {
  print_indexed<int32_t>(walker, stated_value(subject), type::inet_setting);
}

void inet6_settings(Walker& walker, const Subject& subject) {
  print_indexed<int32_t>(walker, stated_value(subject), type::inet6_setting);
}

void inet6_counters(Walker& walker, const Subject& subject) {
  print_indexed<uint64_t>(walker, stated_value(subject), type::inet6_counter);
}

void icmp6_counters(Walker& walker, const Subject& subject) {
  print_indexed<uint64_t>(walker, stated_value(subject), type::icmp6_counter);
}

void counts_by_direction(Walker& walker, const Subject& subject) {
  print_indexed<uint64_t>(walker, subject.bytes, type::traffic_direction);
}

void link_kind(Walker& walker, const Subject& subject) {
  const size_t length = until_nul(subject.bytes).size();
  const size_t shown = std::min<size_t>(length, walker.string_limit());
  walker.sink().string(subject.bytes.first(shown), shown < length || length == subject.bytes.size(),
                       StringStyle::data);
}

void timer_ticks(Walker& walker, const Subject& subject) {
  const auto ticks = load<uint64_t>(subject.bytes);
  const uint64_t per_second = subject.parameters[0];
  walker.sink().integer(ticks, Radix::decimal);
  if (walker.sink().constant_style() == ConstantStyle::raw) return;
  comment_ticks(walker, ticks, per_second, per_second == 100 ? 2 : 3);
}

}  // namespace pfx::format
