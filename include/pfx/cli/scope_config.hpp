#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pfx {

class OptionTable;
struct Config;

// Targets that are a set of processes, such as a cgroup or a container.
struct ScopeConfig {
  std::vector<std::string> cgroups;
  std::vector<std::string> containers;
  std::vector<uint32_t> containers_of;  // pids
  std::vector<std::string> pods;
  bool all = false;

  // These narrow the targets above.
  std::vector<std::string> comm_globs;
  std::vector<std::string> users;
  std::vector<uint32_t> excluded_pids;

  bool check = false;

  bool selects_cgroups() const {
    return !cgroups.empty() || !containers.empty() || !containers_of.empty() || !pods.empty();
  }
  // Whether processes may join the trace that no traced process has started.
  bool is_open_ended() const { return all || selects_cgroups(); }
};

void declare_scope_options(OptionTable& table, Config& config);
// Runs once every option has been read. Throws Error at a combination that cannot work.
void finish_scope_options(Config& config);

}  // namespace pfx
