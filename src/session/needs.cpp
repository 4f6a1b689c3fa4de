#include "pfx/session/needs.hpp"

#include <algorithm>

#include "pfx/capture/sizes.hpp"
#include "pfx/plan/meaning_copies.hpp"
#include "pfx/session/reports.hpp"
#include "pfx/sources/sources.hpp"

namespace pfx {
namespace {

// A recording may be replayed into any format.
CaptureNeeds recording_needs(const Config& config) {
  const std::vector<const ReportKind*> wanted = wanted_reports(config);
  const bool streams_only_samples = config.store.streams && !config.store.stream_is_kept &&
                                    wanted.size() == 1 && wanted[0]->takes_samples;
  CaptureNeeds needs = streams_only_samples ? CaptureNeeds{} : needs_of_shown_calls(config);
  needs.blocked_calls = true;
  needs.container_names = true;
  needs.command_lines = needs.cpu_times = true;
  return needs;
}

}  // namespace

std::vector<CaptureNeeds> needs_of_each(const Config& config) {
  std::vector<CaptureNeeds> each;
  for (const Source& source : all_sources()) {
    if (source.needs) each.push_back(source.needs(config));
  }
  for (const Condition* condition : config.filter.conditions()) each.push_back(condition->needs());
  for (const ReportKind* kind : wanted_reports(config))
    each.push_back(recipe_of(*kind, config).needs);
  if (config.store.record.empty()) return each;
  each.push_back(recording_needs(config));
  each.push_back(config.dump.on.needs());
  // A replay takes a recording with descriptors to hold all that makes its paths absolute, and
  // what its waits were for.
  const auto labels = [](const CaptureNeeds& needs) { return needs.copies_for_any().descriptors; };
  if (std::ranges::any_of(each, labels)) {
    each.push_back({.copies = copies_for_exact_paths});
    each.push_back({.copies = copies_for_waits});
  }
  return each;
}

CaptureNeeds merged_needs(const Config& config) {
  CaptureNeeds merged;
  for (const CaptureNeeds& needs : needs_of_each(config)) merged.merge(needs);
  return merged;
}

std::string needed_capabilities(const Config& config) {
  if (!config.store.replay.empty()) return "";
  const CaptureNeeds needs = merged_needs(config);
  std::string names;
  for (const Source& source : all_sources()) {
    for (const std::string_view name : source.capabilities) {
      if (needs.has(source.kernel.id) && names.find(name) == std::string::npos)
        names.append(name).push_back('\n');
    }
  }
  return names;
}

CaptureRequest capture_request(const Config& config) {
  CaptureRequest request{.needs = merged_needs(config),
                         .filter = config.filter.lowered(),
                         .detach_on_exec = config.target.detach_on_exec,
                         .is_snapshot = config.stop.timeout_ns == StopConfig::at_once};
  request.tuning = with_default_sizes(config.tuning, request.needs, measure_machine());
  if (request.filter.signals == 0) request.needs.sources.erase(SourceId::signals);
  for (const Source& source : all_sources()) {
    request.sources.push_back(&source.kernel);
    request.filter.is_exact &=
        !(source.counts_in_user_space && request.needs.has(source.kernel.id));
  }
  if (request.filter.is_exact) request.call_limit = config.stop.syscall_limit;

  // The kernel's totals are right only if it keeps the very calls that user space does. Under a
  // limit it may pass a few more. And a recording's summary must agree with that of its replay.
  const bool kernel_can_count =
      request.filter.is_exact && config.stop.syscall_limit == 0 && config.store.record.empty();
  if (request.needs.summary_rows && !kernel_can_count) {
    request.needs.summary_rows = false;
    request.needs.merge({.calls = every_call});
  }
  return request;
}

}  // namespace pfx
