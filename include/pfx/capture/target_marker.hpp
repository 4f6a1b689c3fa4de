#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "pfx/capture/scope.h"

namespace pfx {

// Tells the BPF programs which running tasks to trace. It writes their ids to `marking` and runs
// the sweep, which visits every task and marks those that it finds there.
class TargetMarker {
 public:
  TargetMarker(pfx_marking& marking, std::function<void()> sweep)
      : marking_(marking), sweep_(std::move(sweep)) {}

  // `flags` are pfx_target_flags. Returns the ids that belong to no live task of a user's program.
  std::vector<uint32_t> mark(std::span<const uint32_t> ids, uint32_t flags);
  // Marks the running descendants of every process that is marked so far, except the `spared` and
  // what descends from them. The fork hook marks those that are born later.
  void mark_descendants(std::span<const uint32_t> spared);

 private:
  // Replaces the named tasks, and returns them.
  std::span<const pfx_named_task> name(std::span<const uint32_t> ids, uint32_t flags);

  pfx_marking& marking_;
  std::function<void()> sweep_;
};

}  // namespace pfx
