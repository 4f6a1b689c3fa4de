#pragma once

#include <poll.h>

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pfx/base/line_feed.hpp"
#include "pfx/target/pod_index.hpp"
#include "pfx/target/selection.hpp"

namespace pfx {

// Keeps finding the cgroups of pods that no fixed set of groups covers: those that --pods-from
// lists, and those of --pod whose containers may lie outside the pod's own group.
class PodFollower {
 public:
  // Waits for the list's first line, and makes the first search. The arguments must outlive it.
  PodFollower(const SelectionConfig& config, const SelectedCgroups& selection,
              const CgroupTree& tree);

  // Each is named as it was asked for: NAMESPACE/NAME, or NAMESPACE/NAME/CONTAINER.
  const std::vector<Cgroup>& groups() const { return groups_; }
  // Readable when update() has something to do.
  std::vector<pollfd> watches() const;
  // Returns whether it has searched again. Throws Error at a bad list, or one that fell silent.
  bool update();
  bool list_ended() const { return list_ && list_->ended(); }

 private:
  using Clock = std::chrono::steady_clock;

  bool read_list(std::chrono::milliseconds wait);
  void search();
  // Returns whether one of them was not watched before.
  bool watch_for_children(const std::vector<Cgroup>& groups);
  std::string wanted_name(const Cgroup& group, const PodIndex& index) const;

  const SelectedCgroups& selection_;
  const CgroupTree& tree_;
  std::optional<LineFeed> list_;
  std::chrono::milliseconds patience_;
  Clock::time_point heard_at_ = Clock::now();
  std::set<std::string> wanted_;
  std::vector<Cgroup> groups_;
  UniqueFd new_groups_;  // inotify
  int last_watch_ = 0;
  Clock::time_point next_search_;
};

}  // namespace pfx
