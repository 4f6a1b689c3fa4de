#include "pfx/target/pod_follower.hpp"

#include <fmt/core.h>
#include <sys/inotify.h>

#include <array>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/base/words.hpp"
#include "pfx/target/container.hpp"

namespace pfx {
namespace {

using namespace std::chrono_literals;

// Searches follow the making of a group. This is for when inotify is refused or out of watches.
constexpr auto search_period = 2s;

}  // namespace

PodFollower::PodFollower(const SelectionConfig& config, const SelectedCgroups& selection,
                         const CgroupTree& tree)
    : selection_(selection),
      tree_(tree),
      patience_(config.patience_ns / 1'000'000),
      new_groups_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  for (const Cgroup& pod : selection.pods) wanted_.insert(pod.name);
  if (!config.pod_list.empty()) {
    tree.require_mounts();
    list_.emplace(config.pod_list);
    read_list(patience_);
  }
  search();
  heard_at_ = Clock::now();
}

std::vector<pollfd> PodFollower::watches() const {
  std::vector<pollfd> watches{{new_groups_.get(), POLLIN, 0}};
  if (list_) watches.push_back(list_->watch());
  return watches;
}

// Each line replaces the last. Returns whether that changed anything.
bool PodFollower::read_list(std::chrono::milliseconds wait) {
  const std::set<std::string> before = wanted_;
  while (const auto line = list_->next(static_cast<int>(std::exchange(wait, 0ms).count()))) {
    heard_at_ = Clock::now();
    wanted_.clear();
    for (const Cgroup& pod : selection_.pods) wanted_.insert(pod.name);
    for (const std::string_view name : split(*line, " ")) {
      if (const size_t parts = split(name, "/").size(); parts != 2 && parts != 3) {
        throw Error(
            fmt::format("--pods-from: {} is neither NAMESPACE/POD nor NAMESPACE/POD/CONTAINER",
                        in_quotes(name)));
      }
      wanted_.emplace(name);
    }
  }
  if (!list_->ended() && Clock::now() - heard_at_ >= patience_) {
    throw Error("--pods-from has fallen silent; repeat its line more often, or raise --patience");
  }
  return wanted_ != before;
}

bool PodFollower::update() {
  bool is_due = list_ && read_list(0ms);
  std::array<char, 4096> events{};
  while (read(new_groups_.get(), events.data(), events.size()) > 0) is_due = true;
  if (!is_due && Clock::now() < next_search_) return false;
  search();
  return true;
}

void PodFollower::search() {
  std::vector<Cgroup> all = tree_.groups_in(selection_.naming_hierarchy);
  // A group that is made between the listing and the watching would go unnoticed.
  for (int tries = 0; tries < 3 && watch_for_children(all); tries++) {
    all = tree_.groups_in(selection_.naming_hierarchy);
  }
  const PodIndex index(tree_, all, selection_.pods);
  groups_.clear();
  for (Cgroup& group : all) {
    group.name = wanted_name(group, index);
    if (!group.name.empty()) groups_.push_back(std::move(group));
  }
  next_search_ = Clock::now() + search_period;
}

bool PodFollower::watch_for_children(const std::vector<Cgroup>& groups) {
  const int before = last_watch_;
  for (const Cgroup& group : groups) {
    if (!container_id_in(group.last_component()).empty()) continue;
    last_watch_ = std::max(last_watch_,
                           inotify_add_watch(new_groups_.get(), group.folder.c_str(), IN_CREATE));
  }
  return last_watch_ != before;
}

std::string PodFollower::wanted_name(const Cgroup& group, const PodIndex& index) const {
  const std::string_view folder = group.last_component();
  const bool is_container = !container_id_in(folder).empty();
  if (!is_container && pod_uid_in(folder).empty()) return {};
  const PodMember member = index.member_of(group);
  if (wanted_.contains(member.pod)) {
    const bool is_inside_pods_group = is_container && folder.find(':') == std::string_view::npos;
    return is_inside_pods_group ? "" : member.pod;
  }
  std::string name = fmt::format("{}/{}", member.pod, member.container);
  return wanted_.contains(name) ? name : "";
}

}  // namespace pfx
