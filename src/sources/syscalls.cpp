// Syscalls, one by one or as the totals of the kernel's summary.
#include <chrono>

#include "pfx/sources/sources.hpp"

namespace pfx {
namespace {

// How long the hooks may work on one call. The promise is 2 ms with the default amount of capture,
// labels included, and 20 ms with more. The rest is for work that is under way when time runs out.
uint32_t call_budget_ns(const CaptureNeeds& needs, const CaptureOptions& copies) {
  constexpr uint32_t default_string_limit = 32;
  const bool asks_for_more = copies.string_limit > default_string_limit ||
                             !copies.style.abbreviate || copies.all_descriptors ||
                             copies.stack_bytes != 0 || needs.stack_bytes != 0 ||
                             copies.dump_reads || copies.dump_writes;
  return asks_for_more ? 14'000'000 : 1'200'000;
}

// Every call on the machine pays for each hook, so a trace has only those that its answer needs.
enum class CallHooks : uint8_t { none, exit, both };

CallHooks call_hooks(const CaptureRequest& request, const KernelFeatures& kernel) {
  const CaptureNeeds& needs = request.needs;
  // Stacks follow the mappings in these hooks.
  const bool wants_calls = request.streams() || needs.summary_rows || needs.has(SourceId::stacks);
  if (!wants_calls || request.is_snapshot) return CallHooks::none;
  // Before Linux 6.10, only the entry hook can see the arguments of an exec.
  const bool sees_execs = kernel.tracepoint_id("sched_prepare_exec") != 0;
  return needs.needs_entries() || request.filter.tests || !sees_execs ? CallHooks::both
                                                                      : CallHooks::exit;
}

template <CallHooks... any_of>
bool hooks_are(const CaptureRequest& request, const KernelFeatures& kernel) {
  const CallHooks hooks = call_hooks(request, kernel);
  return ((hooks == any_of) || ...);
}

void set_up_syscalls(const CaptureRequest& request, const KernelFeatures& kernel,
                     pfx_settings& settings) {
  settings.only_exits = call_hooks(request, kernel) == CallHooks::exit;
  const CaptureOptions copies = request.needs.copies_for_any();
  settings.stream = request.streams();
  settings.summarise = request.needs.summary_rows;
  settings.exact_times = request.needs.exact_times;
  settings.call_budget_ns = call_budget_ns(request.needs, copies);
  settings.descriptors = copies.descriptors;
  settings.socket_data = copies.socket_bytes != 0;
  settings.first_loss_mark = std::chrono::steady_clock::now().time_since_epoch().count() | 1;
  settings.process_ids = copies.process_ids;
  settings.call_limit = request.call_limit;
  settings.slower_than_ns = request.filter.slower_than_ns;
  settings.filter_results = static_cast<bool>(request.filter.wants_result);
  for (int error = 0; request.filter.wants_result && error <= PFX_MAX_ERRNO; error++) {
    settings.wanted_results[error] = request.filter.wants_result(error);
  }
}

template <bool CaptureOptions::*flag>
uint64_t is_copied(const ReportConfig& /*config*/, const CaptureOptions& copies) {
  return copies.*flag;
}

}  // namespace

Source syscalls_source() {
  return {
      .kernel = {.id = SourceId::syscalls,
                 .hooks = {{"on_sys_enter", HookKind::syscall, PFX_HOOK_SYS_ENTER,
                            hooks_are<CallHooks::both>},
                           {"on_sys_exit", HookKind::syscall, PFX_HOOK_SYS_EXIT,
                            hooks_are<CallHooks::exit, CallHooks::both>},
                           // See bpf/signal_frames.h.
                           {"on_signal_delivered", HookKind::signal, PFX_HOOK_SIGNAL_DELIVERED,
                            hooks_are<CallHooks::exit>}},
                 .set_up = set_up_syscalls},
      .needs = [](const ReportConfig&) { return CaptureNeeds{.sources = {SourceId::syscalls}}; },
      .record_types = {PFX_RECORD_CALL, PFX_RECORD_ENTRY, PFX_RECORD_PART, PFX_RECORD_REJECTED,
                       PFX_RECORD_SUMMARY_ROW, PFX_RECORD_ROWS_COLLECTED},
      .recordables = {{"calls", "--record", "single calls",
                       [](const ReportConfig&, const CaptureOptions&) { return uint64_t{1}; }},
                      {"descriptors", "-y", "the paths of descriptors",
                       is_copied<&CaptureOptions::descriptors>},
                      {"read_data", "-e read=", "all the data that was read",
                       is_copied<&CaptureOptions::dump_reads>},
                      {"written_data", "-e write=", "all the data that was written",
                       is_copied<&CaptureOptions::dump_writes>}}};
}

}  // namespace pfx
