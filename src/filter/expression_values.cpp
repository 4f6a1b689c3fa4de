#include "pfx/filter/expression_values.hpp"

#include <arpa/inet.h>

#include <charconv>
#include <cstring>

#include "pfx/base/values.hpp"

namespace pfx {

bool starts_as_number(std::string_view text) {
  return text.find_first_of("0123456789") == text.find_first_not_of("+-") && !text.empty() &&
         text.find_first_not_of("+-") <= 1;
}

// Decimal, 0x hexadecimal, 0 octal, or a size.
WideNumber parse_integer(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const std::string_view digits = text.substr(is_hex ? 2 : 0);
  const bool is_whole = is_hex || digits.find_first_not_of("0123456789") == std::string_view::npos;
  uint64_t size = is_whole ? 0 : parse_size(text, 0, INT64_MAX);
  if (is_whole) {
    const int base = is_hex ? 16 : text.starts_with('0') ? 8 : 10;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size, base);
    if (error == std::errc::result_out_of_range) throw BadValue("a number has at most 64 bits");
    if (error != std::errc{} || end != digits.end()) {
      throw BadValue("expected a number such as 42, 0x2a or, in octal, 052");
    }
  }
  if (is_negative && -WideNumber{size} < least_number)
    throw BadValue("a number has at most 64 bits");
  return is_negative ? -WideNumber{size} : size;
}

Network parse_network(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> start = parse_ip_address(text.substr(0, slash));
  if (!start) throw BadValue("expected an IP address or network, such as 10.0.0.0/8 or ::1");
  if (slash == std::string_view::npos) return {*start};
  const unsigned most = text.find(':') == std::string_view::npos ? 32 : 128;
  return {*start,
          static_cast<unsigned>(parse_number(text.substr(slash + 1), 0, most) + 128 - most)};
}

IpAddress mapped_ip_address(Bytes four_or_sixteen) {
  IpAddress address{};
  address[10] = address[11] = 0xff;
  std::memcpy(&address[address.size() - four_or_sixteen.size()], four_or_sixteen.data(),
              four_or_sixteen.size());
  return address;
}

std::optional<IpAddress> parse_ip_address(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN + 1> ended{};
  text.copy(ended.data(), INET6_ADDRSTRLEN);
  if (in_addr four{}; inet_pton(AF_INET, ended.data(), &four) == 1) {
    return mapped_ip_address(bytes_of(four));
  }
  IpAddress six{};
  return inet_pton(AF_INET6, ended.data(), six.data()) == 1 ? std::optional(six) : std::nullopt;
}

bool Network::contains(const IpAddress& address) const {
  const unsigned whole_bytes = bits / 8;
  return std::memcmp(start.data(), address.data(), whole_bytes) == 0 &&
         (bits % 8 == 0 || (start[whole_bytes] ^ address[whole_bytes]) >> (8 - bits % 8) == 0);
}

}  // namespace pfx
