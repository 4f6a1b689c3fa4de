#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/target/container.hpp"

namespace pfx {
namespace {

// `kubectl debug node/...` mounts the node's files at /host.
constexpr const char* log_folders[] = {"/var/log/pods", "/host/var/log/pods"};
constexpr size_t shortest_uid = 32;  // a static pod's, which has no dashes

struct Pod {
  std::string uid;
  Cgroup group;
};

// "podUID", or from systemd's driver "kubepods-burstable-podUID.slice" with '_' for the UID's '-'.
std::string pod_uid_in(std::string_view folder_name) {
  if (folder_name.ends_with(".slice")) folder_name.remove_suffix(6);
  const size_t marker = folder_name.rfind("pod");
  if (marker == std::string_view::npos) return {};
  std::string uid(folder_name.substr(marker + 3));
  std::replace(uid.begin(), uid.end(), '_', '-');
  const bool valid = (marker == 0 || folder_name[marker - 1] == '-') &&
                     uid.size() >= shortest_uid &&
                     uid.find_first_not_of("0123456789abcdef-") == std::string::npos;
  return valid ? uid : std::string();
}

Pod* with_uid(std::vector<Pod>& pods, std::string_view uid) {
  const auto pod = std::find_if(pods.begin(), pods.end(), [&](auto& p) { return p.uid == uid; });
  return pod == pods.end() ? nullptr : &*pod;
}

// The kubelet keeps a pod's logs in NAMESPACE_NAME_UID, so no daemon is needed to name it.
std::vector<Pod> list_pods(const CgroupTree& tree) {
  std::vector<Pod> pods;
  for (const Hierarchy& hierarchy : tree.hierarchies()) {
    for (Cgroup& group : tree.groups_in(hierarchy)) {
      std::string uid = pod_uid_in(group.last_component());
      if (uid.empty() || with_uid(pods, uid)) continue;
      group.name.clear();
      pods.push_back({std::move(uid), std::move(group)});
    }
  }
  for (const char* folder : log_folders) {
    for (const std::string& entry : list_folder(tree.root() + folder)) {
      const std::vector<std::string_view> parts = split(entry, "_");
      Pod* pod = parts.size() == 3 ? with_uid(pods, parts[2]) : nullptr;
      if (pod) pod->group.name = fmt::format("{}/{}", parts[0], parts[1]);
    }
  }
  return pods;
}

// A pod's sandbox is a container in the pod's group.
void name_by_sandbox(const CgroupTree& tree, RuntimeCli& cli, std::string_view space,
                     std::string_view name, std::vector<Pod>& pods) {
  const std::string answer = cli.ask({"crictl", "pods", "--quiet", "--no-trunc", "--namespace",
                                      whole_match(space), "--name", whole_match(name)})
                                 .value_or("");
  const std::vector<std::string_view> sandboxes = split(answer, " \n");
  for (const Container& container : list_containers(tree)) {
    if (!std::count(sandboxes.begin(), sandboxes.end(), container.id)) continue;
    for (Pod& pod : pods) {
      if (pod.group.contains(container.group)) pod.group.name = fmt::format("{}/{}", space, name);
    }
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
