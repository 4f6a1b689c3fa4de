#include "pfx/blocked/fiber_groups.hpp"

#include <algorithm>
#include <tuple>

namespace pfx {
namespace {

bool runs_programs_code(const FiberGroup& group, const FrameTable& frames) {
  constexpr uint16_t of_others = PFX_FRAME_RUNTIME | PFX_FRAME_PACKAGE | PFX_FRAME_CUT;
  bool found = false;
  for (const std::string* stack : {&group.stack, &group.created_by}) {
    frames.for_each_frame(*stack, [&](uint32_t, const Frame& frame) {
      found |= !(frame.flags & of_others) && !frame.functions.back().function.empty();
    });
  }
  return found;
}

}  // namespace

void FiberGroups::add(const pfx_header& header, Bytes record) {
  const FibersRecord found = read_fibers(record);
  unlisted_ += found.unlisted;
  if (found.fibers.empty()) return;
  std::vector<FiberGroup::Member>& members = by_tid_[header.tid][found.traits];
  for (const pfx_fiber& fiber : found.fibers) members.push_back({fiber.id, fiber.waited_ns});
}

std::vector<FiberGroup> FiberGroups::take(const PerThread<const Thread*>& threads,
                                          const FrameTable& frames) {
  // Within a rank, the groups of a process stay together, the largest first.
  using Place = std::tuple<bool, bool, uint32_t, int64_t, uint64_t>;
  std::multimap<Place, FiberGroup> sorted;
  for (const auto& [key, thread] : threads) {
    for (auto& [traits, members] : by_tid_[thread->tid]) {
      std::ranges::sort(members, {}, &FiberGroup::Member::id);
      FiberGroup group{thread,       traits.kind,       traits.wait_reason, traits.is_runtimes_own,
                       traits.stack, traits.created_by, std::move(members)};
      const Place place{group.is_runtimes_own, !runs_programs_code(group, frames), thread->pid,
                        -std::ssize(group.members), group.members.front().id};
      sorted.emplace(place, std::move(group));
    }
    by_tid_.erase(thread->tid);
  }
  std::vector<FiberGroup> groups;
  groups.reserve(sorted.size());
  for (auto& [place, group] : sorted) groups.push_back(std::move(group));
  return groups;
}

}  // namespace pfx
