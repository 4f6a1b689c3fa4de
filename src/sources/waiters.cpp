// --blocked: what /proc tells of each thread's wait as the trace ends.
#include "pfx/blocked/survey.hpp"
#include "pfx/sources/sources.hpp"

namespace pfx {

Source waiters_source() {
  return {
      .kernel = {.id = SourceId::waiters},
      .needs =
          [](const ReportConfig& config) {
            return config.blocked ? CaptureNeeds{.sources = {SourceId::waiters}} : CaptureNeeds{};
          },
      .capabilities = {"CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH"},
      .record_types = {PFX_RECORD_WAITER},
      .add_stages =
          [](Enricher& enricher, const StageTools& tools) {
            enricher.add_finder<Surveyor>(tools.tracker.threads(), *enricher.rewriter<Resolver>());
          }};
}

}  // namespace pfx
