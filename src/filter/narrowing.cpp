#include "pfx/filter/narrowing.hpp"

#include <algorithm>
#include <utility>

#include "pfx/records/layout.hpp"

namespace pfx {

void Narrowing::begin() {
  has_begun_ = true;
  for (const Thread* thread : table_.all_threads()) choose(*thread, nullptr);
  std::vector<const Call*> blocked;
  for (const auto& [id, held] : early_calls_.all()) blocked.push_back(&held.call);
  std::ranges::stable_sort(blocked, {}, &Call::entry_ns);
  for (const Call* call : blocked) on_blocked(*call);
  early_calls_.all().clear();
}

// A leader's name is its process's, so a change to it can change the choice of all its threads.
void Narrowing::reconsider(const Thread& thread, const Thread* parent) {
  threads_[thread].is_followed |= choice_.names_thread(thread.tid);
  ProcessState& process = processes_[*thread.process];
  const bool is_renamed = thread.tid == thread.pid && process.name != thread.comm;
  if (is_renamed) process.name = thread.comm;
  const bool gets_named = !process.is_named && choice_.names_process(thread, process.name);
  process.is_named |= gets_named;
  if (!is_renamed && !gets_named) return choose(thread, parent);
  for (const Thread* each : table_.threads_of(*thread.process))
    choose(*each, each == &thread ? parent : nullptr);
}

void Narrowing::choose(const Thread& thread, const Thread* parent) {
  const bool knows_parent = parent && threads_[*parent].is_introduced;
  ThreadState& state = threads_[thread];
  ProcessState& process = processes_[*thread.process];
  state.is_chosen = choice_.keeps(
      thread, process.name,
      process.is_named || state.is_followed || named_cgroups_.contains(thread.cgroup_id));
  if (!state.is_chosen || !has_begun_ || thread.has_exited) return;
  if (std::exchange(state.is_introduced, true)) return;
  if (process.introduced_threads++ == 0)
    FanOut::on_process(*thread.process, thread.process->identified_ns);
  FanOut::on_thread(thread, knows_parent ? parent : nullptr, thread.described_ns);
}

bool Narrowing::shows(const Thread& thread, std::optional<uint32_t> syscall_sequence) {
  const ThreadState& state = threads_[thread];
  const bool is_exec = syscall_sequence && syscall_sequence == state.exec_sequence;
  return state.is_introduced && (is_exec ? state.was_chosen_before_exec : state.is_chosen);
}

bool Narrowing::shows(const Call& call) {
  return call.is_syscall() ? shows(*call.thread, call.sequence) : shows(*call.thread);
}

bool Narrowing::keeps(const pfx_header& header) {
  if (header.type == PFX_RECORD_COMMAND || header.type == PFX_RECORD_CPU_TIME) {
    const Process* const process = table_.find_process(header.pid);
    return process && processes_[*process].introduced_threads != 0;
  }
  const Thread* const thread = table_.find(header.tid);
  if (!thread || scope_of(header) == RecordScope::life) return false;
  return is_of_syscall(header) ? shows(*thread, header.sequence) : shows(*thread);
}

void Narrowing::on_process(const Process& process, uint64_t time_ns) {
  if (processes_[process].introduced_threads != 0) FanOut::on_process(process, time_ns);
}

void Narrowing::on_thread(const Thread& thread, const Thread* parent, uint64_t /*time_ns*/) {
  if (parent && choice_.follows()) {
    const bool is_followed = threads_[*parent].is_followed;
    const bool is_named = processes_[*parent->process].is_named;
    threads_[thread].is_followed = is_followed;
    processes_[*thread.process].is_named = is_named;
  }
  reconsider(thread, parent);
}

void Narrowing::on_thread_changed(const Thread& thread) {
  if (threads_[thread].is_introduced) FanOut::on_thread_changed(thread);
  reconsider(thread);
}

void Narrowing::on_exec(const Exec& exec) {
  ThreadState& state = threads_[*exec.thread];
  state.exec_sequence = exec.sequence;
  state.was_chosen_before_exec = state.is_chosen;
  if (state.is_introduced) FanOut::on_exec(exec);
  reconsider(*exec.thread);
}

void Narrowing::on_thread_end(const ThreadEnd& end) {
  const ThreadState state = threads_.take(*end.thread).value_or(ThreadState{});
  early_calls_.erase_all_of(*end.thread);
  if (state.is_introduced) {
    ThreadEnd shown = end;
    shown.last_of_process = --processes_[*end.thread->process].introduced_threads == 0;
    // If the sinks do not know the thread whose exec replaces this one, it just leaves the trace.
    shown.superseded &= !shown.last_of_process;
    shown.detached |= !shown.superseded && (end.superseded || !state.is_chosen);
    FanOut::on_thread_end(shown);
  }
  if (end.last_of_process) processes_.erase(*end.thread->process);
}

void Narrowing::on_blocked(const Call& call) {
  if (shows(call)) FanOut::on_blocked(call);
  if (!has_begun_) early_calls_[call].hold(call);
}

void Narrowing::on_call(const Call& call) {
  early_calls_.end(call);
  if (shows(call)) return FanOut::on_call(call);
  if (call.resumed) on_abandoned(*call.thread);  // its thread may have left the choice meanwhile
}

void Narrowing::on_abandoned(const Thread& thread) {
  early_calls_.erase(syscall_of(thread));
  if (threads_[thread].is_introduced) FanOut::on_abandoned(thread);
}

void Narrowing::on_signal(const Signal& signal) {
  if (shows(*signal.thread)) FanOut::on_signal(signal);
}

void Narrowing::on_stop(const Thread& thread, int signal, uint64_t time_ns) {
  if (shows(thread)) FanOut::on_stop(thread, signal, time_ns);
}

// Nobody knows what the lost calls were, so those of other threads and times are told at the end.
void Narrowing::on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) {
  if (thread && shows(*thread)) return FanOut::on_lost(thread, calls, time_ns);
  unshown_losses_ += calls;
}

void Narrowing::on_other_record(const pfx_header& header, Bytes record) {
  if (header.type == PFX_RECORD_CONTAINER) {
    const ContainerRecord container = read_container(record);
    if (choice_.names_container(container)) named_cgroups_.insert(container.cgroup_id);
  }
  if (scope_of(header) != RecordScope::thread || (has_begun_ && !choice_.narrows()) ||
      keeps(header))
    FanOut::on_other_record(header, record);
}

void Narrowing::on_tick(uint64_t time_ns) {
  if (has_begun_) FanOut::on_tick(time_ns);
}

void Narrowing::on_finish(const TraceEnd& end) {
  if (!has_begun_) return FanOut::on_finish({.time_ns = end.time_ns});
  if (unshown_losses_ != 0) FanOut::on_lost(nullptr, unshown_losses_, end.time_ns);
  FanOut::on_finish(end);
}

}  // namespace pfx
