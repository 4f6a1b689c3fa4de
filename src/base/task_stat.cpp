#include "pfx/base/task_stat.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <cerrno>
#include <sstream>
#include <string>

#include "pfx/base/files.hpp"

namespace pfx {

std::optional<TaskStat> read_task_stat(uint32_t pid, uint32_t tid) {
  constexpr int parent_field = 4, start_field = 22;
  const std::string text = read_file(fmt::format("/proc/{}/task/{}/stat", pid, tid)).value_or("");
  // The name, in parentheses, may hold anything.
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  TaskStat stat;
  fields >> stat.state >> stat.parent_pid;
  std::string skipped;
  for (int field = parent_field + 1; field < start_field; ++field) fields >> skipped;
  return fields >> stat.start_ticks ? std::optional(stat) : std::nullopt;
}

bool thread_exists(uint32_t tid) {
  return sched_getscheduler(static_cast<pid_t>(tid)) >= 0 || errno != ESRCH;
}

}  // namespace pfx
