// Finding containers and pods. Each function that finds one throws Error at no match or several.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pfx/target/cgroup.hpp"
#include "pfx/target/container_cli.hpp"

namespace pfx {

struct Container {
  std::string id;
  Cgroup group;  // named by the short form of the id
};

// The container id in the name of a cgroup's folder; empty if it is not a container's own group.
std::string_view container_id_in(std::string_view folder_name);

// Every container, each in the best hierarchy that has it.
std::vector<Container> list_containers(const CgroupTree& tree);
// The innermost container that a group is, or is inside.
std::optional<Container> container_around(const Cgroup& group);

Cgroup find_container(const CgroupTree& tree, RuntimeCli& cli, std::string_view name_or_id);
// A process in no known kind of container gives its own group, with a warning.
Cgroup find_container_of(const CgroupTree& tree, uint32_t pid, std::vector<std::string>& warnings);
// The pod's own group, which outlives its containers.
Cgroup find_pod(const CgroupTree& tree, RuntimeCli& cli, std::string_view namespace_and_name);

// For an error: "a, b, c and 7 more".
std::string list_candidates(const std::vector<std::string>& names);

}  // namespace pfx
