#include "pfx/session/live.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <pthread.h>
#include <csignal>

#include "pfx/base/files.hpp"
#include "pfx/base/on_leave.hpp"
#include "pfx/base/words.hpp"
#include "pfx/control/detaching.hpp"
#include "pfx/control/supervisor.hpp"
#include "pfx/control/survivors.hpp"
#include "pfx/control/targets.hpp"
#include "pfx/session/input_guard.hpp"
#include "pfx/session/needs.hpp"
#include "pfx/session/pipeline.hpp"
#include "pfx/session/recording.hpp"
#include "pfx/sources/sources.hpp"
#include "pfx/target/inherited.hpp"

namespace pfx {
namespace {

// Decodes on a thread of its own while this one supervises.
void decode_supervised(Supervisor& supervisor, const std::function<void()>& decode) {
  const Wakeup decoded;
  std::future<void> decoder = std::async(std::launch::async, [&] {
    const OnLeave tell_supervisor([&] { decoded.raise(); });
    pthread_setname_np(pthread_self(), "pfx-decode");
    // Decoding can wait for its turn, rather than push a traced thread off its CPU on waking.
    wake_without_preempting();
    decode();
  });
  supervisor.run(decoded);
  decoder.get();
}

// The descriptor that a path such as "-" or /dev/fd/3 stands for; -1 for any other path.
int descriptor_named(const std::string& path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (!path.starts_with("/dev/fd/") && !path.starts_with("/proc/self/fd/")) return -1;
  return to_number<int>(file_name(path)).value_or(-1);
}

// Loading is a tenth of a second of work, which would take many seconds among busy threads.
Probes load_probes(const CaptureRequest& request) {
  FairShare share;
  share.follow_load();
  return Probes(request);
}

Ending ending_of(std::optional<int> command_status, int interruption) {
  if (!command_status) return {.signal = interruption};
  if (WIFSIGNALED(*command_status)) return {.signal = WTERMSIG(*command_status)};
  return {.exit_code = WEXITSTATUS(*command_status)};
}

}  // namespace

Ending run_live(const Config& config) {
  const InheritedDescriptors inherited;
  const SurvivorKiller killer;
  FileAccess files;
  CaptureRequest request = capture_request(config);
  Targets targets(config.target, config.selection, config.details.quiet.attach,
                  request.needs.container_names);
  request.scope = targets.scope();
  request.scope.find_exclusions = [&files, find_others = request.scope.find_exclusions] {
    std::vector<uint32_t> pids = find_others();
    pids.push_back(files.server_pid());
    return pids;
  };
  std::optional<LaunchedCommand> command;
  if (!config.target.command.empty()) {
    request.scope.launched_pid = command.emplace(config.target).pid();
    InputGuard(config).protect(command->program(), "the command");
  }

  // Before the outputs are opened, so that a trace which cannot start replaces no file.
  Probes probes = load_probes(request);
  std::optional<Capture> capture;
  Pipeline pipeline(
      config, [&capture] { capture->request_totals(); },
      [&capture] { return capture->share_for_decoding(); });
  Tracker& tracker = pipeline.add_tracker();
  Recording recording(config, pipeline, pipeline.connect(tracker, tracker));
  Enricher enricher(recording);
  for (const Source& source : all_sources()) {
    if (source.add_stages && request.needs.has(source.kernel.id))
      source.add_stages(enricher, {config, request.needs, files, tracker, targets.container_namer(),
                                   probes, [&targets] { return targets.running(); }});
  }
  DetachWatcher detacher(request.scope.launched_pid, config.details.quiet.attach);
  if (config.target.detach_on_exec) tracker.add(detacher);
  if (config.prints_calls() || config.summary.interval_ns != 0)
    targets.add_output(pipeline.output().fd());
  if (config.store.record == "-") targets.add_output(STDOUT_FILENO);
  SignalQueue signals;
  std::optional<StopSignals> stop_signals;
  if (command) stop_signals.emplace(probes.stop_signals(), command->pid());
  capture.emplace(request, probes, static_cast<pid_t>(files.server_pid()));
  for (const std::string& warning : config.warnings) notify(warning);
  targets.announce();
  std::optional<Targets::Watcher> watcher;
  if (config.selection.is_open_ended()) watcher.emplace(targets, *capture);
  if (command) {
    inherited.let_go({pipeline.output().fd(), descriptor_named(config.store.record)});
    command->release();
  }

  Supervisor supervisor({.capture = *capture,
                         .signals = signals,
                         .files = files,
                         .command = command ? &*command : nullptr,
                         .stop_signals = stop_signals ? &*stop_signals : nullptr,
                         .timeout_ns = config.stop.timeout_ns,
                         .leaves_terminal_signals = !pipeline.output().is_stderr(),
                         .wants_no_more =
                             [&] {
                               return pipeline.wants_no_more() || recording.stopped() ||
                                      targets.ended(*capture);
                             },
                         .on_dump_request = [&] { recording.request_snapshot(); }});
  decode_supervised(supervisor,
                    [&] { capture->deliver(enricher, [&] { pipeline.after_totals(); }); });
  watcher.reset();

  if (config.target.kill_on_exit) killer.kill_all(tracker);
  recording.finish();
  signals.release();  // what follows may wait for the command, or for that of -o
  pipeline.finish();
  targets.report_failure();
  if (config.target.attaches()) detacher.announce(tracker.threads().pids());

  // A command that the trace outlived may still be on its way out. As in strace, one that -b
  // detached from is waited for, but its status is not passed on; one that a limit left running is
  // not waited for.
  const bool command_ended = capture->targets_ended();
  const bool status_counts = command && !supervisor.interrupted_after_command() &&
                             (command_ended || !config.target.kill_on_exit);
  const std::optional<int> status = status_counts ? command->reap(command_ended) : std::nullopt;
  return ending_of(detacher.let_go_of_command() ? std::nullopt : status, supervisor.interruption());
}

}  // namespace pfx
