// --blocked: what /proc tells of each thread's wait as the trace ends, the stacks of those that are
// running, and the runtimes of their fibers.
#include "pfx/blocked/fiber_finder.hpp"
#include "pfx/blocked/survey.hpp"
#include "pfx/blocked/untraced_children.hpp"
#include "pfx/sources/sources.hpp"

namespace pfx {
namespace {

// --blocked implies stacks, so there is a resolver.
void add_wait_finders(Enricher& enricher, const StageTools& tools) {
  Resolver& resolver = *enricher.rewriter<Resolver>();
  enricher.add_finder<Surveyor>(tools.tracker.threads(), resolver);
  enricher.add_finder<FiberFinder>(tools.tracker.threads(), resolver,
                                   tools.config.code.frame_limit);
  enricher.add_finder<ChildFinder>(tools.tracker.threads());
}

}  // namespace

Source waiters_source() {
  return {
      .kernel = {.id = SourceId::waiters,
                 .hooks = {{"on_last_sample"}},
                 .maps = {"sample_marks"},
                 .needs_full_object = true,
                 .set_up =
                     [](const CaptureRequest& request, const KernelFeatures&,
                        pfx_settings& settings) {
                       settings.takes_last_samples = true;
                       settings.is_snapshot = request.is_snapshot;
                     }},
      .needs =
          [](const ReportConfig& config) {
            return config.blocked ? CaptureNeeds{.sources = {SourceId::waiters}} : CaptureNeeds{};
          },
      .capabilities = {"CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH"},
      .record_types = {PFX_RECORD_WAITER, PFX_RECORD_FIBERS, PFX_RECORD_CHILDREN, PFX_RECORD_SPAN},
      .add_stages = add_wait_finders};
}

}  // namespace pfx
