#include "described/socket_ioctls.hpp"

#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void interface_list_length(Walker& walker, const Subject& subject) {
  const int64_t length = subject.signed_number();
  const auto each = static_cast<int64_t>(walker.size_of(type::listed_interface));
  walker.sink().integer(static_cast<uint64_t>(length), Radix::signed_decimal);
  if (length <= 0 || length % each) return;
  walker.sink().comment(
      ShortText().add_number(length / each).add(" * sizeof(struct ifreq)").view());
}

}  // namespace pfx::format
