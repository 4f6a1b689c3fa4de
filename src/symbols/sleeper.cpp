#include "pfx/symbols/sleeper.hpp"

#include <fmt/core.h>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/process/foreign_file.hpp"

namespace pfx {
namespace {

std::string thread_file(const pfx_call& call, std::string_view name) {
  return fmt::format("/proc/{}/task/{}/{}", call.header.pid, call.header.tid, name);
}

}  // namespace

bool has_slept_on(const pfx_call& call, const pfx_sleeper& sleeper) {
  const std::string status = read_file(thread_file(call, "status")).value_or("");
  const auto number = [&status](std::string_view label) {
    return to_number<uint64_t>(labelled_value(status, label)).value_or(0);
  };
  const std::string_view state = labelled_value(status, "State");
  return (state.starts_with('S') || state.starts_with('D')) &&
         number("voluntary_ctxt_switches") + number("nonvoluntary_ctxt_switches") ==
             sleeper.switches;
}

// The file holds the number, six arguments, and the stack and instruction pointers.
bool waits_alike(FileAccess& access, const pfx_call& call, const Registers& registers) {
  const std::string text = read_process_file(access, thread_file(call, "syscall")).value_or("");
  const std::vector<std::string_view> words = split(text, white_space);
  const auto word = [&words](size_t index) {
    return to_number<uint64_t>(words[index].substr(words[index].find('x') + 1), 16).value_or(0);
  };
  if (words.size() != 9 || to_number<uint32_t>(words[0]) != call.number) return false;
  // A condition variable takes turns between the two halves of one 64-bit word.
  const uint64_t ignored_bits = call.args[0] > UINT16_MAX ? 4 : 0;
  return (word(1) | ignored_bits) == (call.args[0] | ignored_bits) && word(7) == registers.sp() &&
         word(8) == registers.pc;
}

}  // namespace pfx
