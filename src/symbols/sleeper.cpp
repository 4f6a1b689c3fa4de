#include "pfx/symbols/sleeper.hpp"

#include <fmt/core.h>

#include "pfx/base/files.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/process/foreign_file.hpp"

namespace pfx {
namespace {

std::string thread_file(const pfx_call& call, std::string_view name) {
  return fmt::format("/proc/{}/task/{}/{}", call.header.pid, call.header.tid, name);
}

}  // namespace

bool has_slept_on(const pfx_call& call, const pfx_sleeper& sleeper) {
  const std::string status = read_file(thread_file(call, "status")).value_or("");
  const std::string_view state = labelled_value(status, "State");
  return (state.starts_with('S') || state.starts_with('D')) &&
         switches_in(status) == sleeper.switches;
}

bool waits_alike(FileAccess& access, const pfx_call& call, const Registers& registers) {
  const std::optional<SleepingCall> now =
      parse_sleeping_call(read_process_file(access, thread_file(call, "syscall")).value_or(""));
  if (!now || now->number != call.number) return false;
  // A condition variable takes turns between the two halves of one 64-bit word.
  const uint64_t ignored_bits = call.args[0] > UINT16_MAX ? 4 : 0;
  return (now->args[0] | ignored_bits) == (call.args[0] | ignored_bits) &&
         now->stack_pointer == registers.sp() && now->instruction_pointer == registers.pc;
}

}  // namespace pfx
