#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "pfx/capture/scope.h"

namespace pfx {

// Tells the BPF programs which running tasks to trace. It writes their ids to the `targets` map and
// runs the sweep, which visits every task and marks those that it finds there.
class TargetMarker {
 public:
  TargetMarker(int map_fd, std::function<void()> sweep) : map_(map_fd), sweep_(std::move(sweep)) {}

  // `flags` are pfx_target_flags. Returns the ids that belong to no live task of a user's program.
  std::vector<uint32_t> mark(std::span<const uint32_t> ids, uint32_t flags);
  // Marks the running descendants of every process that is marked so far, except the `spared` and
  // what descends from them. The fork hook marks those that are born later.
  void mark_descendants(std::span<const uint32_t> spared);

 private:
  void put(uint32_t id, uint32_t flags) const;
  // Removes the id from the map, and returns whether the sweep found it.
  bool take(uint32_t id) const;

  int map_;
  std::function<void()> sweep_;
};

}  // namespace pfx
