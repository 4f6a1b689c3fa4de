// The lives of threads and processes, which every trace follows.
#include "pfx/process/elf_identity.hpp"
#include "pfx/process/lost_exits.hpp"
#include "pfx/process/process_facts.hpp"
#include "pfx/sources/sources.hpp"

namespace pfx {
namespace {

// The tracepoint came with Linux 6.10.
bool can_announce_execs(const CaptureRequest& request, const KernelFeatures& kernel) {
  return request.streams() && kernel.tracepoint_id("sched_prepare_exec") != 0;
}

// See StopSignals.
bool has_command(const CaptureRequest& request, const KernelFeatures& /*kernel*/) {
  return request.scope.launched_pid != 0;
}

bool needs_cpu_times(const CaptureRequest& request, const KernelFeatures& /*kernel*/) {
  return request.needs.cpu_times;
}

void set_up_threads(const CaptureRequest& request, const KernelFeatures& kernel,
                    pfx_settings& settings) {
  settings.command_lines = request.needs.command_lines;
  settings.notes_stop_signals = has_command(request, kernel);
  settings.detach_on_exec = request.detach_on_exec;
}

void add_thread_stages(Enricher& enricher, const StageTools& tools) {
  enricher.add_finder<LostExits>(tools.tracker.threads());
  enricher.add_finder<IdentityFinder>(tools.tracker.threads(), tools.files);
  enricher.add_finder<NameFinder>(tools.name_container);
  if (tools.needs.command_lines) enricher.add_finder<ProcessFactFinder>(tools.tracker);
}

}  // namespace

Source threads_source() {
  return {
      .kernel = {.id = SourceId::threads,
                 .hooks = {{"on_fork", HookKind::lifecycle, PFX_HOOK_FORK},
                           {"on_prepare_exec", HookKind::lifecycle, PFX_HOOK_PREPARE_EXEC,
                            can_announce_execs},
                           {"on_exec", HookKind::lifecycle, PFX_HOOK_EXEC},
                           {"on_exit", HookKind::lifecycle, PFX_HOOK_EXIT},
                           {"time_switch", HookKind::never_preempted, {}, needs_cpu_times},
                           {"on_signal_sent", HookKind::signal, PFX_HOOK_SIGNAL_SENT, has_command}},
                 .set_up = set_up_threads},
      .needs = [](const ReportConfig&) { return CaptureNeeds{.sources = {SourceId::threads}}; },
      // The last is for the priority that keeps busy threads from starving the tracer.
      .capabilities = {"CAP_BPF", "CAP_PERFMON", "CAP_SYS_NICE"},
      .record_types = {PFX_RECORD_THREAD, PFX_RECORD_EXEC, PFX_RECORD_EXIT, PFX_RECORD_IDENTITY,
                       PFX_RECORD_COMMAND, PFX_RECORD_CPU_TIME},
      .add_stages = add_thread_stages};
}

}  // namespace pfx
