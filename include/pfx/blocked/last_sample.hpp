#pragma once

#include <optional>
#include <string>

#include "pfx/events/events.hpp"

namespace pfx {

// Where a thread was running as the trace ended: a SPAN record that accounts for no time.
struct LastSample {
  // Nothing for any other record.
  static std::optional<LastSample> of(const pfx_header& header, Bytes record, const Thread& thread);

  std::string stack;      // frame ids, as FrameTable::stack_of() gives them
  std::string call_name;  // empty if it was in its own code
  int error = 0;          // why the kernel refused the clock that samples need
};

}  // namespace pfx
