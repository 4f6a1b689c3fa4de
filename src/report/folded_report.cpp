#include "pfx/report/folded_report.hpp"

#include <fmt/core.h>

#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

std::string name_of(const Frame& frame, const CodeFrame& function) {
  if (frame.is_cut()) return "[stack cut]";
  if (!function.function.empty()) return std::string(function.function);
  const std::string_view module = function.module.substr(function.module.rfind('/') + 1);
  return fmt::format("{}+{:#x}", module, function.address);
}

}  // namespace

void FoldedReport::on_call(const Call& call) {
  const uint64_t weight = counts_calls_ ? 1 : call.duration_ns().value_or(0);
  if (weight == 0) return;
  NameBuffer buffer;
  auto& [comm, stack, syscall, lock] = key_;
  comm = call.thread->comm;
  stack = FrameTable::stack_of(call);
  syscall = syscall_name(call.abi, call.number, call.subcall, buffer);
  lock = frames_.lock_of(call);
  weights_[key_] += weight;
}

std::string FoldedReport::fold(const Key& key) const {
  const auto& [comm, stack, syscall, lock] = key;
  std::vector<std::string> names;
  if (!lock.empty()) names.push_back(lock);
  names.push_back(syscall);
  frames_.for_each_frame(stack, [&](uint32_t, const Frame& frame) {
    for (const CodeFrame& function : frame.functions) names.push_back(name_of(frame, function));
  });
  names.push_back(comm);

  std::string line;
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    if (name != names.rbegin()) line += ';';
    for (const char character : printable(*name)) {
      line += character == ';' ? std::string_view("\\073") : std::string_view(&character, 1);
    }
  }
  return line;
}

void FoldedReport::on_finish(const TraceEnd& /*end*/) {
  // Calls from different places in one function fold into one line.
  std::map<std::string, uint64_t> lines;
  for (const auto& [key, weight] : weights_) lines[fold(key)] += weight;
  output_.lift_limit();
  for (const auto& [line, weight] : lines) output_.write(fmt::format("{} {}\n", line, weight));
  output_.flush();
}

}  // namespace pfx
