#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "pfx/events/events.hpp"
#include "pfx/target/cgroup.hpp"

namespace pfx {

// The UID of the pod whose own group has this name; empty if it is no pod's.
std::string pod_uid_in(std::string_view folder_name);
// The UID of the pod that a group is or belongs to; empty if there is none.
std::string pod_uid_of(const Cgroup& group);

// What Kubernetes calls the pods and containers of this node, at one moment.
//
// It asks no daemon. The kubelet keeps logs in /var/log/pods/NAMESPACE_POD_UID/CONTAINER/N.log, and
// links to each from /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log.
class PodIndex {
 public:
  // `groups` is the whole of one hierarchy. `known_pods` are pods' own groups, named by other
  // means.
  PodIndex(const CgroupTree& tree, std::span<const Cgroup> groups,
           std::span<const Cgroup> known_pods = {});

  // NAMESPACE/NAME; empty if it is unknown.
  std::string name_of(const std::string& uid) const;
  // Its `pod` is empty for a group outside the known pods.
  PodMember member_of(const Cgroup& group) const;

 private:
  struct Pod {
    std::string name;
    std::string log_folder;
    std::set<uint64_t> containers;  // cgroup ids, which rise with time
  };

  void read_logs(const std::string& folder);
  std::string starting_container(const Pod& pod) const;

  std::map<std::string, Pod> pods_;                     // by UID
  std::map<std::string, std::string> container_names_;  // by id
  std::set<std::string> linked_logs_;                   // from the pod's folder on
};

}  // namespace pfx
