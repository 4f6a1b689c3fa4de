#include "pfx/session/needs.hpp"

#include <algorithm>

#include "pfx/filter/named_files.hpp"
#include "pfx/session/reports.hpp"

namespace pfx {
namespace {

CaptureNeeds code_needs(const CodeConfig& code) {
  return {.copies = for_every_call(
              {.memory = false, .stack_bytes = code.unwinds() ? code.stack_size : 0}),
          .mappings = code.any(),
          .signal_stack_bytes = code.stacks ? code.stack_size : 0};
}

// A recording may be replayed into any format.
CaptureNeeds recording_needs(const Config& config) {
  CaptureNeeds needs = needs_of_shown_calls(config);
  needs.container_names = true;
  needs.command_lines = true;
  return needs;
}

}  // namespace

std::vector<CaptureNeeds> needs_of_each(const Config& config) {
  std::vector<CaptureNeeds> each{code_needs(config.code)};
  for (const Condition* condition : config.filter.conditions()) each.push_back(condition->needs());
  for (const WantedReport& report : wanted_reports(config)) each.push_back(report.recipe.needs);
  if (config.details.time_split) each.push_back({.exact_times = true, .off_cpu = true});
  if (config.store.record.empty()) return each;
  each.push_back(recording_needs(config));
  each.push_back(config.dump.on.needs());
  // A replay takes a recording with descriptors to hold all that makes its paths absolute.
  const auto labels = [](const CaptureNeeds& needs) { return needs.copies_for_any().descriptors; };
  if (std::ranges::any_of(each, labels)) each.push_back({.copies = NamedFiles::copies});
  return each;
}

CaptureNeeds merged_needs(const Config& config) {
  CaptureNeeds merged;
  for (const CaptureNeeds& needs : needs_of_each(config)) merged.merge(needs);
  return merged;
}

std::string needed_capabilities(const Config& config) {
  if (!config.store.replay.empty()) return "";
  std::string names = "CAP_BPF\nCAP_PERFMON\n";
  // To open the targets' programs and memory, whoever owns them.
  if (config.code.any() || config.blocked) names += "CAP_SYS_PTRACE\nCAP_DAC_READ_SEARCH\n";
  if (config.details.time_split) names += "CAP_SYSLOG\n";  // for the addresses in /proc/kallsyms
  return names;
}

CaptureRequest capture_request(const Config& config) {
  CaptureRequest request{.needs = merged_needs(config),
                         .filter = config.filter.lowered(),
                         .detach_on_exec = config.target.detach_on_exec,
                         .io_uring = config.io_uring,
                         .tuning = config.tuning};
  if (config.code.unwinds() && !config.tuning.buffer_chosen) {
    request.tuning.buffer_bytes = TuningConfig::buffer_bytes_for_stacks;
  }
  // Only user space filters and counts operations.
  request.filter.is_exact &= !config.io_uring;
  request.needs.exact_times |= config.io_uring;
  if (request.filter.is_exact) request.call_limit = config.stop.syscall_limit;

  // The kernel's totals are right only if it keeps the very calls that user space does. Under a
  // limit it may pass a few more. And a recording's summary must agree with that of its replay.
  const bool kernel_can_count = request.filter.is_exact && config.stop.syscall_limit == 0 &&
                                config.store.record.empty() && !request.needs.off_cpu;
  if (request.needs.summary_rows && !kernel_can_count) {
    request.needs.summary_rows = false;
    request.needs.merge({.calls = every_call});
  }
  return request;
}

}  // namespace pfx
