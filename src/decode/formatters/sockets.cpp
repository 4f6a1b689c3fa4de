#include "described/sockets.hpp"

#include <arpa/inet.h>

namespace pfx::format {
namespace {

template <size_t Size>
void print_ip_address(Walker& walker, int family, Bytes bytes) {
  const auto address = load<std::array<std::byte, Size>>(bytes);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, address.data(), text.data(), text.size());
  walker.item("address", Label::hidden);
  walker.sink().string(std::as_bytes(std::span(std::string_view(text.data()))), false,
                       StringStyle::data);
}

}  // namespace

void unix_path(Walker& walker, const Subject& subject) {
  if (!subject.bytes.empty() && subject.bytes[0] == std::byte{0}) {
    return walker.sink().string(subject.bytes.subspan(1), false, StringStyle::abstract);
  }
  walker.sink().string(subject.bytes.first(until_nul(subject.bytes).size()), false,
                       StringStyle::data);
}

void inet_address(Walker& walker, const Subject& subject) {
  walker.begin(Group::macro, "inet_addr");
  print_ip_address<4>(walker, AF_INET, subject.bytes);
  walker.end();
}

void inet6_address(Walker& walker, const Subject& subject) {
  walker.begin(Group::macro, "inet_pton");
  walker.item("family", Label::hidden);
  walker.sink().constant({constant::af_inet6, "AF_INET6"});
  print_ip_address<16>(walker, AF_INET6, subject.bytes);
  walker.item("field", Label::hidden);
  walker.print_words("&sin6_addr");
  walker.end();
}

}  // namespace pfx::format
