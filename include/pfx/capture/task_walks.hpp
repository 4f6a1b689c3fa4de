#pragma once

#include <linux/types.h>

#include <cstdint>
#include <map>
#include <span>

#include "pfx/base/unique_fd.hpp"

namespace pfx {

// Runs the program of a task iterator's link over its tasks. Throws Error.
void walk_tasks_of(int link_fd);

// Runs the sweep over the traced processes and threads alone, so that its cost does not follow the
// number of tasks on the machine. The hooks list those targets in a small table.
class TargetWalks {
 public:
  TargetWalks(int program_fd, std::span<__u64> listed_targets)
      : program_fd_(program_fd), listed_targets_(listed_targets) {}

  // Returns false, having done nothing, unless all of the `live_targets` are listed.
  bool walk(uint64_t live_targets);

 private:
  int program_fd_;
  std::span<__u64> listed_targets_;
  // By their ids here. They are kept, since freeing a link costs the kernel a grace period.
  std::map<uint32_t, UniqueFd> links_;
};

}  // namespace pfx
