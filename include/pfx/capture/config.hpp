#pragma once

#include <cstdint>

namespace pfx {

struct TuningConfig {
  uint64_t buffer_bytes = 16 << 20;  // a power of two
  uint64_t spool_bytes = 256 << 20;
  unsigned rings = 0;  // the most lanes; 0 is one for each CPU
};

}  // namespace pfx
