#include "pfx/capture/scope.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "pfx/base/error.hpp"

namespace pfx {

uint32_t own_pid_namespace() {
  struct stat status {};
  if (stat("/proc/self/ns/pid", &status) != 0) {
    throw system_error("cannot read /proc/self/ns/pid", errno,
                       "mount this pid namespace's proc filesystem on /proc");
  }
  return static_cast<uint32_t>(status.st_ino);
}

pfx_scope kernel_scope(const Scope& scope) {
  if (scope.cgroup_ids.size() > PFX_MAX_CGROUPS) {
    throw Error(fmt::format("{} cgroups were named, and the limit is {}; name a common parent",
                            scope.cgroup_ids.size(), PFX_MAX_CGROUPS));
  }
  pfx_scope result{};
  std::ranges::copy(scope.cgroup_ids, result.cgroup_ids);
  result.cgroup_count = static_cast<__u32>(scope.cgroup_ids.size());
  result.pid_namespace = own_pid_namespace();
  result.by_pid = scope.launched_pid != 0 || !scope.pids.empty();
  result.by_tid = !scope.tids.empty();
  result.follow = scope.follow;
  return result;
}

}  // namespace pfx
