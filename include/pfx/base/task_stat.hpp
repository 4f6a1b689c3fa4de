// What /proc tells of one thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace pfx {

// Whether /proc numbers tasks as the tracer's pid namespace does.
bool proc_is_own();

// From the file `stat`.
struct TaskStat {
  char state = 0;            // the letter that ps shows
  uint64_t start_ticks = 0;  // since boot
  uint32_t parent_pid = 0;
  uint64_t code_start = 0;
  uint64_t stack_start = 0;
};

std::optional<TaskStat> parse_task_stat(std::string_view text);
// Nothing if there is no such thread.
std::optional<TaskStat> read_task_stat(uint32_t pid, uint32_t tid);

// From the file `status`: how often the thread has left a CPU.
uint64_t switches_in(std::string_view status);

// From the file `syscall`.
struct SleepingCall {
  int64_t number = -1;  // negative if it sleeps outside any call
  std::array<uint64_t, 6> args{};
  uint64_t stack_pointer = 0;
  uint64_t instruction_pointer = 0;
};

// Nothing if the thread runs.
std::optional<SleepingCall> parse_sleeping_call(std::string_view text);

// Needs no /proc. A zombie exists.
bool thread_exists(uint32_t tid);

}  // namespace pfx
