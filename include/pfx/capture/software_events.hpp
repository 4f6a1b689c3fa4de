#pragma once

#include <string_view>
#include <vector>

#include "pfx/base/unique_fd.hpp"

namespace pfx {

// The kernel's software perf events that have a program, each on every CPU that is online. They
// need no hardware counter.
class SoftwareEvents {
 public:
  // A CPU clock that ticks a thousand times a second, and so is run only for a moment.
  static constexpr std::string_view quick_clock = "quick-clock";

  // `name` is as perf has it. Throws Error.
  void add(std::string_view name, int program);
  // These two return 0 or an errno.
  int try_to_add(std::string_view name, int program);
  int start();
  void stop() { events_.clear(); }

 private:
  std::vector<UniqueFd> events_;
};

// Returns the errno with which this process is refused such events, or 0.
int software_events_refusal();
// What the user can do about that errno; empty if nothing is known.
std::string_view remedy_for_perf_events(int error);

}  // namespace pfx
