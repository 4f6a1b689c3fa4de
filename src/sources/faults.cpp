// -e %faults: major page faults, which are shown as calls.
#include "pfx/sources/sources.hpp"

namespace pfx {
namespace {

CaptureNeeds fault_needs(const ReportConfig& config) {
  if (!config.faults) return {};
  return {.exact_times = true, .sources = {SourceId::faults}};
}

}  // namespace

Source faults_source() {
  return {.kernel = {.id = SourceId::faults,
                     .hooks = {{"on_fault"}, {"on_major_fault"}},
                     .maps = {"fault_starts", "fault_workspaces"},
                     .needs_full_object = true,
                     .set_up = [](const CaptureRequest&, const KernelFeatures&,
                                  pfx_settings& settings) { settings.descriptors = true; }},
          .needs = fault_needs,
          .recordables = {{"faults", "-e %faults", "major page faults",
                           [](const ReportConfig& config, const CaptureOptions&) -> uint64_t {
                             return config.faults;
                           }}},
          .counts_in_user_space = true};
}

}  // namespace pfx
