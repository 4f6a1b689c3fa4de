#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pfx {

// Targets that are named one by one: a command, processes and threads.
struct TargetConfig {
  std::vector<std::string> command;
  std::optional<std::string> argv0;
  std::string user;                      // -u: a name, or UID:GID
  std::vector<std::string> environment;  // -E, in order: "NAME=VALUE" sets and "NAME" removes
  std::vector<uint32_t> pids;            // both sorted, without repeats
  std::vector<uint32_t> tids;
  std::vector<std::string> names;   // -p NAME
  std::vector<uint32_t> tree_pids;  // --tree
  std::vector<std::string> tree_names;
  bool follow = false;
  bool detach_on_exec = false;  // -b execve
  bool kill_on_exit = false;

  bool has_trees() const { return !tree_pids.empty() || !tree_names.empty(); }
  bool attaches() const { return !pids.empty() || !tids.empty() || !names.empty() || has_trees(); }
};

// Targets that are selected by where they run, such as a cgroup or a container.
struct SelectionConfig {
  std::vector<std::string> cgroups;
  std::vector<std::string> containers;
  std::vector<uint32_t> containers_of;  // pids
  std::vector<std::string> pods;
  std::string pod_list;                   // --pods-from: a path, "-" for stdin, or empty
  uint64_t patience_ns = 15'000'000'000;  // for that list, and for the nodes of --replay-from
  std::vector<std::string> units;
  bool all = false;

  // These narrow the targets above.
  std::vector<std::string> comm_globs;
  std::vector<std::string> users;
  std::vector<uint32_t> excluded_pids;

  bool check = false;

  bool selects_cgroups() const {
    return !cgroups.empty() || !containers.empty() || !containers_of.empty() || !pods.empty() ||
           !units.empty() || !pod_list.empty();
  }
  // Whether processes may join the trace that no traced process has started.
  bool is_open_ended() const { return all || selects_cgroups(); }
};

}  // namespace pfx
