#include "pfx/target/scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/target/container.hpp"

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

std::string ResolvedScope::description() const {
  std::vector<std::string> names;
  names.reserve(cgroups.size());
  for (const Cgroup& group : cgroups) names.push_back(group.name);
  return list_candidates(names);
}

bool ResolvedScope::all_removed() const {
  return !cgroups.empty() &&
         std::none_of(cgroups.begin(), cgroups.end(), [](auto& group) { return group.exists(); });
}

ResolvedScope resolve_scope(const ScopeConfig& config, const CgroupTree& tree) {
  ResolvedScope scope;
  const auto add = [&](Cgroup group) {
    const auto same = [&](const Cgroup& other) { return other.is(group); };
    if (std::none_of(scope.cgroups.begin(), scope.cgroups.end(), same)) {
      scope.cgroups.push_back(std::move(group));
    }
  };
  RuntimeCli cli;
  for (const std::string& name : config.containers) add(find_container(tree, cli, name));
  for (const uint32_t pid : config.containers_of) add(find_container_of(tree, pid, scope.warnings));
  for (const std::string& name : config.pods) add(find_pod(tree, cli, name));
  for (const std::string& path : config.cgroups) add(tree.find(path));
  scope.naming_hierarchy =
      scope.cgroups.empty() ? where_containers_live(tree) : scope.cgroups.front().hierarchy;
  return scope;
}

ContainerNames::ContainerNames(ResolvedScope scope, CgroupTree tree)
    : scope_(std::move(scope)), tree_(std::move(tree)) {
  // The targets may be gone by the time that their threads' records are read.
  if (!scope_.cgroups.empty()) walk();
}

const std::string& ContainerNames::name_of(uint64_t cgroup_id) {
  if (tree_.hierarchies().empty()) return names_[cgroup_id];
  if (!names_.contains(cgroup_id)) walk();
  return names_.try_emplace(cgroup_id, fmt::format("removed cgroup {}", cgroup_id)).first->second;
}

void ContainerNames::walk() {
  for (const Cgroup& group : tree_.groups_in(scope_.naming_hierarchy)) {
    if (names_.contains(group.id)) continue;
    const std::optional<Container> container = container_around(group);
    std::string name = container ? container->group.name : "";
    for (const Cgroup& target : scope_.cgroups) {
      const bool has_own_name = target.name != target.path;
      if (container && target.is(container->group) && has_own_name) name = target.name;
      if (!container && target.contains(group)) name = has_own_name ? target.name : group.path;
    }
    names_.emplace(group.id, std::move(name));
  }
}

}  // namespace pfx
