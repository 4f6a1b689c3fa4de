#include "described/socket_messages.hpp"

#include "pfx/decode/network.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {
namespace {

void print_control_message(Walker& walker, const Value& message, size_t header_size) {
  const uint64_t level = walker.get(field::cmsghdr_cmsg_level, message);
  const uint64_t kind = walker.get(field::cmsghdr_cmsg_type, message);
  walker.begin(Compound::structure);
  walker.print_members(type::cmsghdr, message);
  if (const Value data = message.from(header_size); !data.bytes.empty()) {
    walker.item("cmsg_data");
    const Selector selector{static_cast<uint16_t>(kind), static_cast<uint8_t>(level)};
    if (selector.kind == kind && selector.set == level) {
      print_selected(walker, type::control_data, selector, data, SIZE_MAX);
    } else {
      print_hex(walker, data.bytes, SIZE_MAX);
    }
  }
  walker.end();
}

}  // namespace

void control_messages(Walker& walker, const Subject& subject) {
  const size_t header_size = walker.size_of(type::cmsghdr);
  const size_t alignment = pointer_size(walker.abi());
  if (subject.bytes.size() < header_size) return walker.sink().address(subject.address);

  walker.begin(Compound::array);
  Value rest = subject.from(0);
  while (rest.bytes.size() >= header_size) {
    const uint64_t length =
        std::min<uint64_t>(walker.get(field::cmsghdr_cmsg_len, rest), rest.bytes.size());
    walker.item();
    print_control_message(walker, rest.from(0, std::max(length, header_size)), header_size);
    rest = rest.from(std::max((length + alignment - 1) / alignment * alignment, header_size));
    if (length < header_size) break;
  }
  if (!rest.bytes.empty()) {
    walker.sink().omitted();
    walker.sink().comment(ShortText().add_hex(rest.address).view());
  } else if (subject.parameters[0] > subject.bytes.size()) {
    walker.sink().omitted();
  }
  walker.end();
}

}  // namespace pfx::format
