#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "pfx/records/wire.h"

namespace pfx {

// The clock that BPF stamps records with: CLOCK_MONOTONIC, outside any time namespace.
class KernelClock {
 public:
  KernelClock();
  uint64_t now_ns() const;
  // How this clock relates to the time of day, as of now.
  pfx_clock read_wall_clock() const;

 private:
  int64_t namespace_offset_ns_ = 0;
};

// Notices when the time of day jumps against the kernel's clock: after a suspend, when the clock is
// set, and when the time zone's offset changes. Slewing by NTP moves both clocks alike.
class WallClockWatch {
 public:
  explicit WallClockWatch(const pfx_clock& first) : current_(first), read_ns_(first.since_ns) {}

  // Appends a CLOCK record if `reading` differs from the current offsets.
  void note(const pfx_clock& reading, std::vector<std::byte>& records);
  const pfx_clock& current() const { return current_; }

 private:
  pfx_clock current_;
  uint64_t read_ns_;  // when the last reading was taken
};

}  // namespace pfx
