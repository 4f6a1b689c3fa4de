#pragma once

#include <cstdint>

namespace pfx {

struct TuningConfig {
  // A call's record is some forty times as long with its stack.
  static constexpr uint64_t buffer_bytes_for_stacks = 64 << 20;

  uint64_t buffer_bytes = 16 << 20;  // a power of two
  bool buffer_chosen = false;
  uint64_t spool_bytes = 256 << 20;
  unsigned rings = 0;  // the most lanes; 0 is one for each CPU
};

}  // namespace pfx
