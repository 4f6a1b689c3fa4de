#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "pfx/records/wire.h"

namespace pfx::store {

// The value of --since or --until, which means a time only beside a recording.
struct Moment {
  enum class Kind : uint8_t { after_start, time_of_day, local_date, unix_time };

  // On the records' clock. A time of day is on the day of `anchor_ns`, or on the next if that would
  // be over 12 hours before it.
  uint64_t on_clock_of(const pfx_start& start, uint64_t anchor_ns) const;

  Kind kind = Kind::after_start;
  int64_t ns = 0;
};

// "+90s", "14:03", "14:03:07.25", "2025-06-01 14:03", "2025-06-01T12:03:07Z", or Unix time as -ttt
// prints it. Throws BadValue.
Moment parse_moment(std::string_view text);

// "2025-06-01 14:03:07", in the recording's time zone.
std::string date_text(const pfx_start& start, uint64_t time_ns);

}  // namespace pfx::store
