#pragma once

#include <string>
#include <vector>

#include "pfx/reports/time_ledger.hpp"

namespace pfx {

// What --report time has found. The rows are ranked.
struct TimeAnswer {
  const std::deque<TimedThread>& threads;
  std::vector<TimeRow> rows;
  std::vector<Stall> stalls;
  const TimeTotals& totals;
};

// Without a limit, it fits on a screen.
std::vector<std::string> time_lines(const TimeAnswer& answer, const FrameTable& frames,
                                    std::optional<size_t> limit);

}  // namespace pfx
