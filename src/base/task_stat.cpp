#include "pfx/base/task_stat.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <cerrno>
#include <string>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"

namespace pfx {

bool proc_is_own() {
  static const bool is_own = [] {
    const std::string status = read_file("/proc/self/status").value_or("");
    return !status.empty() && split(labelled_value(status, "NSpid"), white_space).size() <= 1;
  }();
  return is_own;
}

std::optional<TaskStat> parse_task_stat(std::string_view text) {
  // As proc(5) numbers them.
  constexpr size_t state = 3, parent = 4, start_time = 22, code_start = 26, stack_start = 28;
  // The name, in parentheses, may hold anything.
  const std::vector<std::string_view> fields = split(text.substr(text.rfind(')') + 1), " ");
  if (fields.size() <= stack_start - state) return std::nullopt;
  const auto number = [&fields](size_t field) {
    return to_number<uint64_t>(fields[field - state]).value_or(0);
  };
  return TaskStat{.state = fields.front().front(),
                  .start_ticks = number(start_time),
                  .parent_pid = static_cast<uint32_t>(number(parent)),
                  .code_start = number(code_start),
                  .stack_start = number(stack_start)};
}

std::optional<TaskStat> read_task_stat(uint32_t pid, uint32_t tid) {
  return parse_task_stat(read_file(fmt::format("/proc/{}/task/{}/stat", pid, tid)).value_or(""));
}

uint64_t switches_in(std::string_view status) {
  const auto number = [status](std::string_view label) {
    return to_number<uint64_t>(labelled_value(status, label)).value_or(0);
  };
  return number("voluntary_ctxt_switches") + number("nonvoluntary_ctxt_switches");
}

// The file holds "running"; or -1, or a number and six arguments, then two pointers.
std::optional<SleepingCall> parse_sleeping_call(std::string_view text) {
  const std::vector<std::string_view> words = split(text, white_space);
  if (words.size() < 3) return std::nullopt;
  const auto from_hex = [](std::string_view word) {
    return to_number<uint64_t>(word.substr(word.find('x') + 1), 16).value_or(0);
  };
  SleepingCall call{.number = to_number<int64_t>(words[0]).value_or(-1),
                    .stack_pointer = from_hex(words[words.size() - 2]),
                    .instruction_pointer = from_hex(words.back())};
  for (size_t i = 0; i < call.args.size() && i + 3 < words.size(); i++) {
    call.args[i] = from_hex(words[i + 1]);
  }
  return call;
}

bool thread_exists(uint32_t tid) {
  return sched_getscheduler(static_cast<pid_t>(tid)) >= 0 || errno != ESRCH;
}

}  // namespace pfx
