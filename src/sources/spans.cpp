// Samples and slow calls, with each thread's account of its wall time.
#include "pfx/base/error.hpp"
#include "pfx/sources/sources.hpp"
#include "pfx/summary/files.hpp"

namespace pfx {
namespace {

void set_up_spans(const CaptureRequest& /*request*/, const KernelFeatures& kernel,
                  pfx_settings& settings) {
  settings.accounts_time = settings.descriptors = true;
  if (kernel.has_member("task_struct", "sched_info") && kernel.has_member("sched_entity", "cfs_rq"))
    return;
  throw Error("--report time needs a kernel with CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED");
}

CaptureNeeds span_needs(const ReportConfig& config) {
  if (!config.code.samples) return {};
  return {.span_copies =
              [](Abi abi, const Syscall* syscall) {
                return FileFinder::copies(abi, syscall, SummaryBy::peer);
              },
          .exact_times = true,
          .sources = {SourceId::spans}};
}

}  // namespace

Source spans_source() {
  return {
      .kernel = {.id = SourceId::spans,
                 .hooks = {{"count_switch"}, {"on_sample"}, {"count_fault"}, {"count_major_fault"}},
                 .maps = {"time_accounts"},
                 .needs_full_object = true,
                 .set_up = set_up_spans},
      .needs = span_needs,
      .record_types = {PFX_RECORD_SPAN},
      .recordables = {{"samples", "--report time", "samples",
                       [](const ReportConfig& config, const CaptureOptions&) -> uint64_t {
                         return config.code.samples;
                       }}}};
}

}  // namespace pfx
