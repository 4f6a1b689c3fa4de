// --io-uring: its operations, which are shown as calls.
#include "pfx/base/error.hpp"
#include "pfx/sources/sources.hpp"

namespace pfx {
namespace {

// Older kernels pass the completion's fields one by one, and have another name for a submission.
template <bool wanted>
bool passes_whole_completion(const CaptureRequest& /*request*/, const KernelFeatures& kernel) {
  return (kernel.tracepoint_arguments("io_uring_complete") == 3) == wanted;
}

template <bool wanted>
bool has_submit_req(const CaptureRequest& /*request*/, const KernelFeatures& kernel) {
  return (kernel.tracepoint_id("io_uring_submit_req") != 0) == wanted;
}

void set_up_io_uring(const CaptureRequest& /*request*/, const KernelFeatures& kernel,
                     pfx_settings& settings) {
  settings.io_uring = true;
  if (kernel.tracepoint_id("io_uring_complete") != 0) return;
  throw Error("--io-uring needs a kernel with io_uring (CONFIG_IO_URING); leave the option out");
}

CaptureNeeds io_uring_needs(const ReportConfig& config) {
  if (!config.io_uring) return {};
  return {.exact_times = true, .sources = {SourceId::io_uring}};
}

}  // namespace

Source io_uring_source() {
  constexpr HookKind kind = HookKind::operation;
  return {
      .kernel =
          {.id = SourceId::io_uring,
           .hooks = {{"uring_submit", kind, PFX_HOOK_URING_SUBMIT, has_submit_req<true>},
                     {"uring_submit_entry", HookKind::never_preempted, {}, has_submit_req<false>},
                     {"uring_refusal", kind, PFX_HOOK_URING_REFUSAL},
                     {"uring_complete", kind, PFX_HOOK_URING_COMPLETE,
                      passes_whole_completion<true>},
                     {"uring_complete_fields", kind, PFX_HOOK_URING_COMPLETE,
                      passes_whole_completion<false>},
                     {"uring_cancelled_link", kind, PFX_HOOK_URING_CANCELLED_LINK},
                     {"uring_overflow", kind, PFX_HOOK_URING_OVERFLOW},
                     {"uring_create", kind, PFX_HOOK_URING_CREATE}},
           .maps = {"uring_workspaces", "uring_buffer_runs", "uring_quick", "uring_spilled",
                    "uring_multishots"},
           .set_up = set_up_io_uring},
      .needs = io_uring_needs,
      .record_types = {PFX_RECORD_URING_SUBMIT, PFX_RECORD_URING_COMPLETE, PFX_RECORD_URING_LOSS},
      .recordables = {{"io_uring", "--io-uring", "io_uring's operations",
                       [](const ReportConfig& config, const CaptureOptions&) -> uint64_t {
                         return config.io_uring;
                       }}},
      .counts_in_user_space = true};
}

}  // namespace pfx
