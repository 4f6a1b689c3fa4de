#include "pfx/failures/failure_log.hpp"

#include <cerrno>
#include <csignal>

#include "pfx/failures/causes.hpp"
#include "pfx/failures/finding.hpp"
#include "pfx/failures/followed_path.hpp"

namespace pfx {
namespace {

constexpr size_t most_awaited_parents = 1024;

// A status or a SIGPIPE with nothing else to it is how `grep`, `test` and pipelines work.
bool is_quiet(const Death& death) {
  if (death.signal() != 0) return death.signal() == SIGPIPE;
  return death.last_line.empty() && death.origin.kind == SignalOrigin::Kind::unknown &&
         !death.is_explained();
}

}  // namespace

FailureLog::Followed& FailureLog::followed(const Process& process) {
  const auto known = processes_.find(process.key);
  if (known != processes_.end()) return known->second;
  return processes_.emplace(process.key, Followed{{failures_, left_out_}}).first->second;
}

void FailureLog::add_thread(const Thread& thread, const Thread* parent) {
  if (parent != nullptr && parent->process != thread.process)
    followed(*thread.process).parent = parent->process->key;
}

void FailureLog::add_call(const Call& call) {
  if (call.state != CallState::returned || call.is_fault() || call.has(Trait::restores_registers))
    return;
  if (call.error() == 0 && !can_make_up_for_failure(call.syscall())) return;
  if (call.error() != 0 && is_expected(call)) {
    ++left_out_.expected;
    if (call.error() == EINPROGRESS) attempts_.read(meanings_.read(call));
    return;
  }
  const CallMeaning& meaning = meanings_.read(call);
  Failure failure{attempts_.read(meaning)};
  const Thread& thread = *call.thread;
  ProcessFailures& process = followed(*thread.process).failures;
  if (failure.error == 0) {
    if (!failure.subject.empty()) process.take_success(failure, call);
    if (call.has(Trait::execs)) process.end_program();
    return;
  }
  lacks_paths_ |= meaning.lacks_path;
  if (const auto step = fact_of<pfx_path_step>(call, PFX_ITEM_PATH_STEP))
    lacks_name_cache_ |= (step->flags & PFX_STEP_LACKS_CACHE) != 0;
  lacks_facts_ |= call.is_syscall() && call.error() != 0 && call.error() != EAGAIN &&
                  !fact_of<pfx_failure>(call, PFX_ITEM_FAILURE);
  failure.weight = weight_of(failure, call);
  failure.cause = cause_of(meaning);
  failure.serial = ++serial_;
  failure.process = thread.process->key;
  failure.pid = thread.pid;
  failure.comm = thread.comm;
  process.add(std::move(failure), call);
}

void FailureLog::add_signal(const Signal& signal, const TraceContext& context) {
  followed(*signal.thread->process).signals.add_delivered(signal, context);
}

void FailureLog::add_record(const Thread* thread, const pfx_header& header, Bytes record) {
  if (header.type == PFX_RECORD_FINDING) return add_finding(thread, record);
  if (thread == nullptr) return;
  if (header.type == PFX_RECORD_SENT_SIGNAL) {
    const auto parent = followed(*thread->process).signals.add_sent(*thread->process, record);
    if (awaited_parents_.size() == most_awaited_parents) awaited_parents_.clear();
    if (parent) awaited_parents_.emplace(parent->pid, parent);
  } else if (header.type == PFX_RECORD_ERROR_OUTPUT) {
    add_error_output(*thread, record);
  }
}

void FailureLog::add_error_output(const Thread& thread, Bytes record) {
  const auto output = load<pfx_error_output>(record);
  const std::string_view text =
      as_text(bytes_after(record, sizeof output)).substr(0, output.copied);
  const size_t surplus = text.size() - std::min(text.size(), output_bytes_);
  Followed& process = followed(*thread.process);
  process.lines.add(
      text.substr(surplus), output.is_cut != 0 || surplus != 0,
      [&](std::string_view line) { process.failures.take_complaint(thread.key, line); });
}

void FailureLog::add_finding(const Thread* thread, Bytes record) {
  const LateFinding finding = LateFinding::of(record);
  skipped_lookups_ |= finding.kind == PFX_FINDING_SKIPPED;
  if (finding.error() != 0 && thread != nullptr) {
    followed(*thread->process)
        .failures.set_cause({finding.subject, finding.error(), ""}, finding.cause());
  }
  if (finding.kind != PFX_FINDING_PARENT_COMMAND || finding.text.empty()) return;
  while (const auto awaited = awaited_parents_.extract(finding.pid)) {
    if (const auto parent = awaited.mapped().lock()) {
      parent->command_line = finding.text;
      parent->command_is_cut = finding.is_cut;
    }
  }
}

void FailureLog::end_thread(const ThreadEnd& end) {
  const Thread& thread = *end.thread;
  Followed& process = followed(*thread.process);
  process.failures.end_thread(thread.key);
  if (!end.last_of_process) return;
  process.lines.end_line(
      [&](std::string_view line) { process.failures.take_complaint(thread.key, line); });
  Death death{
      {thread.pid, thread.comm, thread.process->command_line, thread.process->command_is_cut},
      end.detached ? 0 : end.status};
  const int signal = death.signal();
  death.origin = process.signals.of(
      signal != 0 ? signal : WEXITSTATUS(death.status) - Death::status_after_signal);
  // What a process was doing tells nothing of why another one killed it.
  const bool is_from_outside =
      signal == SIGKILL || death.origin.kind == SignalOrigin::Kind::process;
  // A child that SIGPIPE ends has done nothing wrong.
  const bool has_failed =
      death.status != 0 && !is_from_outside && !(signal == SIGPIPE && process.parent);
  if (has_failed) death.last_failure = process.failures.blame_last(process.parent.has_value());
  process.failures.end_program();
  if (!is_from_outside || signal == 0) death.last_line = process.lines.last();
  add_death(process, std::move(death));
  attempts_.forget(*thread.process);
  processes_.erase(thread.process->key);
}

void FailureLog::add_death(Followed& process, Death death) {
  const auto found = process.parent ? processes_.find(*process.parent) : processes_.end();
  Followed* const parent = found != processes_.end() ? &found->second : nullptr;
  const bool follows_child =
      process.chain_of_child != 0 && death.signal() == 0 && !death.is_explained();
  death.serial = ++serial_;
  death.chain = follows_child ? process.chain_of_child : death.serial;
  if (parent != nullptr) {
    parent->failures.note_end_of_child();
    parent->quiet_child.reset();
    parent->chain_of_child = death.status != 0 ? death.chain : 0;
  }
  if (death.status == 0) return;
  if (process.parent && is_quiet(death)) {
    ++left_out_.quiet_exits;
    if (parent != nullptr) parent->quiet_child = std::make_unique<Death>(std::move(death));
    return;
  }
  if (process.quiet_child && follows_child) {
    --left_out_.quiet_exits;
    deaths_.add(std::move(*process.quiet_child));
  }
  deaths_.add(std::move(death));
}

void FailureLog::end_trace() {
  // In the order of their keys, so that rows merge alike in every replay.
  std::map<ProcessKey, Followed*> living;
  for (auto& [key, process] : processes_) living[key] = &process;
  for (const auto& [key, process] : living) process->failures.end_program();
}

}  // namespace pfx
