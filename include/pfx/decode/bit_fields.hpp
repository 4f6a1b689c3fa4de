// One-bit fields of a struct, which the descriptions cannot name.
#pragma once

#include <span>
#include <string_view>

#include "pfx/decode/walker.hpp"

namespace pfx {

// Those that are set, or with -v all. Returns the bits above those named.
inline uint64_t print_switches(Walker& walker, std::span<const std::string_view> names,
                               uint64_t bits) {
  for (const std::string_view name : names) {
    if (bits & 1 || walker.verbose()) {
      walker.item(name);
      walker.sink().integer(bits & 1, Radix::decimal);
    }
    bits >>= 1;
  }
  return bits;
}

}  // namespace pfx
