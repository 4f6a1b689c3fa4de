#pragma once

#include <cstdint>
#include <vector>

#include "pfx/capture/scope.h"

namespace pfx {

// Which tasks to trace. Ids are those of the tracer's pid namespace.
struct Scope {
  uint32_t launched_pid = 0;  // held; its calls count from its execve on
  std::vector<uint32_t> pids;
  std::vector<uint32_t> tids;
  bool follow = false;
  std::vector<uint64_t> cgroup_ids;

  // Whether new processes can come into scope by themselves, so that it never runs empty.
  bool is_open_ended() const { return !cgroup_ids.empty(); }
};

// The scope as the BPF programs read it. Throws Error past one of their limits.
pfx_scope kernel_scope(const Scope& scope);

uint32_t own_pid_namespace();

}  // namespace pfx
