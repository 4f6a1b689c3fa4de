#include "pfx/capture/target_marker.hpp"

#include <bpf/bpf.h>

#include <algorithm>
#include <cerrno>

#include "pfx/base/error.hpp"

namespace pfx {

std::vector<uint32_t> TargetMarker::mark(std::span<const uint32_t> ids, uint32_t flags) {
  std::vector<uint32_t> missing;
  while (!ids.empty()) {
    const auto batch = ids.first(std::min<size_t>(ids.size(), PFX_MAX_TARGETS));
    ids = ids.subspan(batch.size());
    for (const uint32_t id : batch) put(id, flags);
    sweep_();
    for (const uint32_t id : batch) {
      if (!take(id)) missing.push_back(id);
    }
  }
  return missing;
}

// A sweep can pass a child before it marks the parent, so it runs until it finds nobody new. By
// then every parent is marked, and no later child can escape the fork hook.
void TargetMarker::mark_descendants(std::span<const uint32_t> spared) {
  for (const uint32_t pid : spared) put(pid, PFX_TARGET_SPARED);
  do {
    put(PFX_ANY_CHILD, 0);
    sweep_();
  } while (take(PFX_ANY_CHILD));
  for (const uint32_t pid : spared) take(pid);
}

void TargetMarker::put(uint32_t id, uint32_t flags) const {
  if (bpf_map_update_elem(map_, &id, &flags, BPF_ANY) != 0) {
    throw system_error("cannot tell the kernel what to trace", errno);
  }
}

bool TargetMarker::take(uint32_t id) const {
  uint32_t flags = 0;
  bpf_map_lookup_elem(map_, &id, &flags);
  bpf_map_delete_elem(map_, &id);
  return (flags & PFX_TARGET_FOUND) != 0;
}

}  // namespace pfx
