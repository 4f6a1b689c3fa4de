#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/base/words.hpp"
#include "pfx/target/container.hpp"
#include "pfx/target/pod_index.hpp"

namespace pfx {
namespace {

struct Pod {
  std::string uid;
  Cgroup group;
};

Pod* with_uid(std::vector<Pod>& pods, std::string_view uid) {
  const auto pod = std::find_if(pods.begin(), pods.end(), [&](auto& p) { return p.uid == uid; });
  return pod == pods.end() ? nullptr : &*pod;
}

std::vector<Pod> list_pods(const CgroupTree& tree) {
  const PodIndex index(tree, {});
  std::vector<Pod> pods;
  for (const Hierarchy& hierarchy : tree.hierarchies()) {
    for (Cgroup& group : tree.groups_in(hierarchy)) {
      std::string uid = pod_uid_in(group.last_component());
      if (uid.empty() || with_uid(pods, uid)) continue;
      group.name = index.name_of(uid);
      pods.push_back({std::move(uid), std::move(group)});
    }
  }
  return pods;
}

// A pod's sandbox is one of its containers.
void name_by_sandbox(const CgroupTree& tree, RuntimeCli& cli, std::string_view space,
                     std::string_view name, std::vector<Pod>& pods) {
  const std::string answer = cli.ask({"crictl", "pods", "--quiet", "--no-trunc", "--namespace",
                                      whole_match(space), "--name", whole_match(name)})
                                 .value_or("");
  const std::vector<std::string_view> sandboxes = split(answer, " \n");
  for (const Container& container : list_containers(tree)) {
    if (!std::count(sandboxes.begin(), sandboxes.end(), container.id)) continue;
    Pod* const pod = with_uid(pods, pod_uid_of(container.group));
    if (pod) pod->group.name = fmt::format("{}/{}", space, name);
  }
}

bool is_kubernetes_name(std::string_view text) {
  return text.size() <= 253 && !text.starts_with('-') &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos;
}

}  // namespace

Cgroup find_pod(const CgroupTree& tree, RuntimeCli& cli, std::string_view namespace_and_name) {
  const std::vector<std::string_view> parts = split(namespace_and_name, "/");
  if (parts.size() != 2 || !std::all_of(parts.begin(), parts.end(), is_kubernetes_name)) {
    throw Error(fmt::format("{} does not name a pod; give NAMESPACE/NAME, such as default/web-0",
                            in_quotes(namespace_and_name)));
  }
  tree.require_mounts();
  const std::string wanted = join(parts, "/");
  const auto is_wanted = [&](const Pod& pod) { return pod.group.name == wanted; };
  std::vector<Pod> pods = list_pods(tree);
  if (std::none_of(pods.begin(), pods.end(), is_wanted)) {
    name_by_sandbox(tree, cli, parts[0], parts[1], pods);
  }

  const auto matches = std::count_if(pods.begin(), pods.end(), is_wanted);
  if (matches == 1) return std::find_if(pods.begin(), pods.end(), is_wanted)->group;
  std::vector<std::string> candidates;
  for (const Pod& pod : pods) {
    if (matches && is_wanted(pod)) candidates.push_back(pod.group.path);
    if (!matches && !pod.group.name.empty()) candidates.push_back(pod.group.name);
  }
  if (matches) {
    throw Error(fmt::format("pod {} is ambiguous; give one of these to --cgroup: {}",
                            in_quotes(wanted), list_candidates(candidates)));
  }
  throw Error(fmt::format("no pod {} is running on this node; {}{}", in_quotes(wanted),
                          candidates.empty()
                              ? "run on its node, with /sys/fs/cgroup and /var/log/pods in sight"
                              : "give one that is: " + list_candidates(candidates),
                          cli.complaints()));
}

}  // namespace pfx
