#pragma once

#include <cstdint>

namespace pfx {

struct TuningConfig {
  uint64_t buffer_bytes = 16 << 20;  // of all rings together; a power of two
  uint64_t spool_bytes = 256 << 20;
  unsigned rings = 0;  // 0 chooses by the number of CPUs
};

}  // namespace pfx
