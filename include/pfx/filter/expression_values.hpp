// The numbers and addresses that an expression may hold.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "pfx/base/bytes.hpp"
#include "pfx/filter/described_fields.hpp"

namespace pfx {

inline constexpr WideNumber least_number = INT64_MIN;
inline constexpr WideNumber most_number = UINT64_MAX;

bool starts_as_number(std::string_view text);
// Throws BadValue.
WideNumber parse_integer(std::string_view text);

// IPv4 addresses are mapped into IPv6, as the kernel does for a socket that takes both.
using IpAddress = std::array<uint8_t, 16>;
IpAddress mapped_ip_address(Bytes four_or_sixteen);
std::optional<IpAddress> parse_ip_address(std::string_view text);

struct Network {
  bool contains(const IpAddress& address) const;

  IpAddress start{};
  unsigned bits = 128;
};

// An address, perhaps with the length of its prefix. Throws BadValue.
Network parse_network(std::string_view text);

}  // namespace pfx
