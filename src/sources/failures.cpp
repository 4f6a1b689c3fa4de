// --report failures: the facts that explain a failed call or a death, from the kernel and /proc.
#include <csignal>

#include "pfx/failures/attempt.hpp"
#include "pfx/failures/investigator.hpp"
#include "pfx/failures/rules.hpp"
#include "pfx/records/failures.h"
#include "pfx/sources/sources.hpp"

namespace pfx {
namespace {

void set_up_failures(const CaptureRequest& /*request*/, const KernelFeatures& /*kernel*/,
                     pfx_settings& settings) {
  settings.explains_failures = true;
  for (const int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGQUIT, SIGSEGV, SIGSYS, SIGTRAP})
    settings.signals_with_stacks |= uint64_t{1} << (signal - 1);
}

// The report does not ask for these itself, so that it can replay a recording that lacks them.
CaptureNeeds needs_of_causes(const ReportConfig& config) {
  return config.finds_causes ? CaptureNeeds{.copies = copies_for_attempts} : CaptureNeeds{};
}

void add_investigator(Enricher& enricher, const StageTools& tools) {
  auto& rules =
      *reinterpret_cast<pfx_failure_rules*>(tools.probes.shared_map("failure_rules").data());
  fill_failure_rules(rules);
  rules.most_output_bytes = tools.config.payload_limit(PFX_ERROR_OUTPUT_BYTES);
  enricher.add_finder<Investigator>(tools.tracker, tools.files);
}

}  // namespace

Source failures_source() {
  return {.kernel = {.id = SourceId::failures,
                     .hooks = {{"on_signal_sent", HookKind::signal, PFX_HOOK_SIGNAL_SENT}},
                     .maps = {"failure_rules", "lookups", "awaited_parents"},
                     .needs_full_object = true,
                     .set_up = set_up_failures},
          .needs = needs_of_causes,
          .capabilities = {"CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH"},
          .record_types = {PFX_RECORD_SENT_SIGNAL, PFX_RECORD_ERROR_OUTPUT, PFX_RECORD_FINDING},
          .add_stages = add_investigator};
}

}  // namespace pfx
