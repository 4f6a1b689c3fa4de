#pragma once

#include <cstdint>

namespace pfx {

// The clock that BPF stamps records with: CLOCK_MONOTONIC, outside any time namespace.
class KernelClock {
 public:
  KernelClock();
  uint64_t now_ns() const;
  // Added to a time on this clock, gives Unix time.
  int64_t realtime_offset_ns() const;

 private:
  int64_t namespace_offset_ns_ = 0;
};

}  // namespace pfx
