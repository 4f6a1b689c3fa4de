#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "pfx/events/events.hpp"
#include "pfx/records/waits.h"

namespace pfx {

// Where a call's time went. The first three add up to its duration.
struct TimeSplit {
  std::string_view waker_name() const { return until_nul(bytes_of(wakeup.comm)); }

  uint64_t cpu_ns = 0;
  uint64_t runq_ns = 0;
  uint64_t sleep_ns = 0;
  uint64_t io_ns = 0;  // the part of sleep_ns that waited for storage

  // Of the longest sleep, if there was one.
  std::string_view wait_in;  // a kernel function, in raw bytes; empty if it is unknown
  pfx_wakeup wakeup{};
  uint64_t resumed_ns = 0;
};

// Only for a trace that was captured with --why: in any other, every call seems to have run
// throughout. Empty if the call has no duration, or the kernel missed one of its switches.
std::optional<TimeSplit> time_split(const Call& call);

}  // namespace pfx
