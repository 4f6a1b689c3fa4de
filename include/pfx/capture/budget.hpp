#pragma once

#include <cstdint>

#include "pfx/plan/compiler.hpp"

namespace pfx {

// How long the hooks may work on one call. The promise is 2 ms with the default amount of capture,
// labels included, and 20 ms with more. The rest is for work that is under way when time runs out.
inline uint32_t call_budget_ns(const CaptureOptions& copies) {
  constexpr uint32_t default_string_limit = 32;
  const bool asks_for_more = copies.string_limit > default_string_limit ||
                             !copies.style.abbreviate || copies.all_descriptors ||
                             copies.stack_bytes != 0 || copies.dump_reads || copies.dump_writes;
  return asks_for_more ? 14'000'000 : 1'200'000;
}

}  // namespace pfx
