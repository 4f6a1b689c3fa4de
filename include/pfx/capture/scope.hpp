#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "pfx/capture/scope.h"
#include "pfx/capture/target_marker.hpp"
#include "pfx/target/cgroup.hpp"

namespace pfx {

// Which tasks to trace. Ids are those of the tracer's pid namespace.
struct Scope {
  uint32_t launched_pid = 0;  // held; its calls count from its execve on
  std::vector<uint32_t> pids;
  std::vector<uint32_t> tids;
  bool follow = false;
  // Called once the hooks run, to mark `pids` and `tids`. It knows what to do about a missing one.
  std::function<void(TargetMarker&)> mark_running = [](TargetMarker&) {};

  std::vector<Cgroup> cgroups;
  uint32_t naming_hierarchy = 0;  // the one whose cgroup ids the records carry
  bool all = false;
  // These narrow `cgroups` and `all`. The tracer itself is always excluded.
  std::vector<std::string> name_globs;
  std::vector<uint32_t> uids;
  // Called just before the trace goes live, by when the rest of a pipeline has started.
  std::function<std::vector<uint32_t>()> find_exclusions;

  // Whether new processes can come into scope by themselves, so that it never runs empty.
  bool is_open_ended() const { return all || !cgroups.empty(); }
};

// The scope as the BPF programs read it. Throws Error past one of their limits.
pfx_scope kernel_scope(const Scope& scope);

uint32_t own_pid_namespace();

}  // namespace pfx
