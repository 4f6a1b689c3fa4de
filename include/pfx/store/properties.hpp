#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <span>

#include "pfx/base/number_set.hpp"
#include "pfx/base/values.hpp"
#include "pfx/store/format.hpp"

namespace pfx::store {

// Reads a recording's properties as values. Each throws BadValue at one that is malformed.
class Recorded {
 public:
  explicit Recorded(const Properties& properties) : properties_(properties) {}

  bool has(std::string_view key) const { return properties_.contains(key); }
  std::string_view text(std::string_view key, std::string_view absent) const;
  // 0 if it is absent.
  uint64_t number(std::string_view key) const;
  // Everything if it is absent.
  NumberSet numbers(std::string_view key) const;

 private:
  const Properties& properties_;
};

// Set where a recording holds only the calls that passed its filters. Older ones hold others too.
inline constexpr std::string_view filtered_key = "filtered";
// Set where merged recordings were made with different filters.
inline constexpr std::string_view mixed_key = "mixed";

// What all the recordings hold: the least of each number, and the filters that they share.
Properties common_properties(std::span<const Properties> recordings);

// The form that Recorded::numbers reads.
std::string numbers_text(const NumberSet& set);

// For a replay that asks for more than its recording holds.
Error not_captured(std::string_view option, std::string_view what);

}  // namespace pfx::store
