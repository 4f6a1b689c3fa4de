// Folded stacks, for flame-graph tools: "comm;main;flush;write 1200" for each distinct stack.
#include <fmt/core.h>
#include <array>
#include <map>

#include "pfx/report/report.hpp"

namespace pfx {
namespace {

std::string name_of(const Frame& frame, const CodeFrame& function) {
  if (frame.is_cut()) return "[stack cut]";
  if (!function.function.empty()) return std::string(function.function);
  const std::string_view module = function.module.substr(function.module.rfind('/') + 1);
  return fmt::format("{}+{:#x}", module, function.address);
}

class FoldedReport final : public Report {
 public:
  // The weight is nanoseconds spent in the call, or else the number of calls.
  FoldedReport(const ReportTools& tools, bool counts_calls)
      : output_(tools.output), frames_(tools.frames), counts_calls_(counts_calls) {}

  void on_call(const Call& call) override;
  void on_finish(const TraceEnd& end) override;

 private:
  // The thread's name, the frame ids, the syscall and its lock.
  using Key = std::array<std::string, 4>;

  std::string fold(const Key& key) const;

  Output& output_;
  FrameTable& frames_;
  bool counts_calls_;
  std::map<Key, uint64_t> weights_;
  Key key_;  // kept between calls for its capacity
};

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

}  // namespace

ReportRecipe folded_report(const ReportConfig& config) {
  return {{.calls = every_call, .blocked_calls = true, .exact_times = true},
          [&config](const ReportTools& tools) {
            return std::make_unique<FoldedReport>(tools, config.ranks_by_calls);
          }};
}

}  // namespace pfx
