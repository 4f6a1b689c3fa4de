#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "pfx/base/units.hpp"

namespace pfx {

// Where one node of a merge was recorded. Nodes of one name and one origin mean the same threads by
// their ids.
struct NodeOrigin {
  bool is_same_as(const NodeOrigin& other) const {
    if (pid_namespace == 0 || pid_namespace != other.pid_namespace) return false;
    if (!boot_id.empty() && !other.boot_id.empty()) return boot_id == other.boot_id;
    // The shift is the time of the boot, for as long as nobody sets the clock.
    return std::min(shift_ns - other.shift_ns, other.shift_ns - shift_ns) < millisecond_ns;
  }

  std::string boot_id;         // older recordings lack it
  uint32_t pid_namespace = 0;  // 0 keeps the node apart from all others
  uint64_t shift_ns = 0;       // what the merge has added to its times
};

}  // namespace pfx
