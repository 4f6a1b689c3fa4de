#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pfx::perfetto {

// Slices on one track must nest, and a thread's io_uring operations overlap. So each goes to the
// first of the thread's lanes that is free from its start on.
class Lanes {
 public:
  struct Lane {
    uint64_t uuid = 0;  // 0 until the caller has made its track
    uint64_t busy_until_ns = 0;
  };

  Lane& take(uint64_t from_ns, uint64_t until_ns) {
    const auto free = std::ranges::find_if(
        lanes_, [from_ns](const Lane& lane) { return lane.busy_until_ns <= from_ns; });
    Lane& lane = free != lanes_.end() ? *free : lanes_.emplace_back();
    lane.busy_until_ns = until_ns;
    return lane;
  }

 private:
  std::vector<Lane> lanes_;
};

}  // namespace pfx::perfetto
