#pragma once

#include <cstdint>
#include <optional>

namespace pfx {

// From /proc/PID/task/TID/stat.
struct TaskStat {
  char state = 0;            // the letter that ps shows
  uint64_t start_ticks = 0;  // since boot
  uint32_t parent_pid = 0;
};

// Nothing if there is no such thread.
std::optional<TaskStat> read_task_stat(uint32_t pid, uint32_t tid);

// Needs no /proc. A zombie exists.
bool thread_exists(uint32_t tid);

}  // namespace pfx
