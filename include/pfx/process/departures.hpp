#pragma once

#include <cstdint>
#include <vector>

#include "pfx/capture/clock.hpp"

namespace pfx {

// Finds the processes or threads that have ended although no EXIT record says so, because it was
// lost. About once a second it notes the ids that no longer exist, and it gives them out when the
// stream has caught up with that moment, so that none of their records is still to come.
class Departures {
 public:
  // Call it at each tick. `states` are pairs of an id and a state. Returns the ids to forget.
  template <typename States>
  std::vector<uint32_t> find(const States& states, uint64_t tick_ns) {
    if (tick_ns < next_look_ns_) return {};
    std::vector<uint32_t> ids;
    ids.reserve(states.size());
    for (const auto& [id, state] : states) ids.push_back(id);
    return look_at(std::move(ids));
  }

 private:
  std::vector<uint32_t> look_at(std::vector<uint32_t> ids);

  KernelClock clock_;
  uint64_t next_look_ns_ = 0;
  std::vector<uint32_t> missing_;
};

}  // namespace pfx
