#include "pfx/target/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/target/container.hpp"
#include "pfx/target/pod_index.hpp"
#include "pfx/target/unit.hpp"

namespace pfx {
namespace {

Hierarchy where_containers_live(const CgroupTree& tree) {
  const std::vector<Hierarchy> hierarchies = tree.hierarchies();
  if (hierarchies.empty()) return {};
  if (hierarchies.size() == 1) return hierarchies.front();
  const std::vector<Container> containers = list_containers(tree);
  return containers.empty() ? hierarchies.front() : containers.front().group.hierarchy;
}

}  // namespace

std::string SelectedCgroups::description() const {
  std::vector<std::string> names;
  names.reserve(cgroups.size());
  for (const Cgroup& group : cgroups) names.push_back(group.name);
  return list_candidates(names);
}

bool SelectedCgroups::all_removed() const {
  return !cgroups.empty() &&
         std::none_of(cgroups.begin(), cgroups.end(), [](auto& group) { return group.exists(); });
}

SelectedCgroups find_cgroups(const SelectionConfig& config, const CgroupTree& tree) {
  SelectedCgroups selection;
  const auto add = [&](Cgroup group) {
    const auto same = [&](const Cgroup& other) { return other.is(group); };
    if (std::none_of(selection.cgroups.begin(), selection.cgroups.end(), same)) {
      selection.cgroups.push_back(std::move(group));
    }
  };
  RuntimeCli cli;
  for (const std::string& name : config.containers) add(find_container(tree, cli, name));
  for (const uint32_t pid : config.containers_of)
    add(find_container_of(tree, pid, selection.warnings));
  for (const std::string& name : config.pods)
    add(selection.pods.emplace_back(find_pod(tree, cli, name)));
  for (const std::string& name : config.units) add(find_unit(tree, name));
  for (const std::string& path : config.cgroups) add(tree.find(path));
  // A pod's own group is empty for good if the runtime puts its containers elsewhere.
  selection.follows_pods =
      !config.pod_list.empty() || !std::ranges::all_of(selection.pods, &Cgroup::is_populated);
  selection.naming_hierarchy = selection.cgroups.empty() || selection.follows_pods
                                   ? where_containers_live(tree)
                                   : selection.cgroups.front().hierarchy;
  return selection;
}

ContainerNames::ContainerNames(SelectedCgroups selection, CgroupTree tree)
    : selection_(std::move(selection)), tree_(std::move(tree)) {
  // The targets may be gone by the time that their threads' records are read.
  if (!selection_.cgroups.empty() || selection_.follows_pods) walk();
}

const ContainerName& ContainerNames::name_of(uint64_t cgroup_id) {
  // Groups come and go without end. A walk finds again those that still exist.
  if (names_.size() >= forget_at_) {
    names_.clear();
    walk();
    forget_at_ = names_.size() + most_removed_groups;
  }
  if (tree_.hierarchies().empty()) return names_[cgroup_id];
  if (!names_.contains(cgroup_id)) walk();
  return names_.insert({cgroup_id, {fmt::format("removed cgroup {}", cgroup_id)}}).first->second;
}

void ContainerNames::walk() {
  const std::vector<Cgroup> groups = tree_.groups_in(selection_.naming_hierarchy);
  std::optional<PodIndex> pods;
  for (const Cgroup& group : groups) {
    if (names_.contains(group.id)) continue;
    const std::optional<Container> container = container_around(group);
    std::string name = container ? container->group.name : "";
    for (const Cgroup& target : selection_.cgroups) {
      const bool has_own_name = target.name != target.path;
      if (container && target.is(container->group) && has_own_name) name = target.name;
      if (!container && target.contains(group)) name = has_own_name ? target.name : group.path;
    }
    if (!pods && !pod_uid_of(group).empty()) pods.emplace(tree_, groups, selection_.pods);
    PodMember member = pods ? pods->member_of(group) : PodMember();
    if (name.empty() && selection_.follows_pods) name = member.pod;
    names_[group.id] = {std::move(name), std::move(member)};
  }
}

}  // namespace pfx
