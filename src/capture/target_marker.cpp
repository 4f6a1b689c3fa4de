#include "pfx/capture/target_marker.hpp"

#include <algorithm>
#include <set>

#include "pfx/base/error.hpp"

namespace pfx {

std::vector<uint32_t> TargetMarker::mark(std::span<const uint32_t> ids, uint32_t flags) {
  std::vector<uint32_t> missing;
  while (!ids.empty()) {
    const auto batch = ids.first(std::min<size_t>(ids.size(), PFX_MAX_NAMED_TASKS));
    ids = ids.subspan(batch.size());
    const auto named = name(batch, flags);
    sweep_();
    for (const pfx_named_task& task : named) {
      if (!(task.flags & PFX_TARGET_FOUND)) missing.push_back(task.id);
    }
  }
  return missing;
}

// A sweep can pass a child before it marks the parent, so it runs until it finds nobody new. By
// then every parent is marked, and no later child can escape the fork hook.
void TargetMarker::mark_descendants(std::span<const uint32_t> spared) {
  if (spared.size() > PFX_MAX_NAMED_TASKS)
    throw Error("too many processes to leave out of --tree: the limit is 1024");
  name(spared, PFX_TARGET_SPARED);
  marking_.wants_children = true;
  do {
    marking_.found_children = false;
    sweep_();
  } while (marking_.found_children);
  marking_.wants_children = false;
}

std::span<const pfx_named_task> TargetMarker::name(std::span<const uint32_t> ids, uint32_t flags) {
  std::ranges::fill(marking_.tasks, pfx_named_task{.id = UINT32_MAX});
  size_t count = 0;
  for (const uint32_t id : std::set(ids.begin(), ids.end())) marking_.tasks[count++] = {id, flags};
  return std::span(marking_.tasks).first(count);
}

}  // namespace pfx
