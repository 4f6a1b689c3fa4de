#include "pfx/process/tracker.hpp"

#include <algorithm>
#include <functional>

#include "pfx/base/error.hpp"
#include "pfx/process/definitions.hpp"
#include "pfx/records/layout.hpp"

namespace pfx {

void Tracker::set_node(const FleetNode& node) {
  threads_.set_node(node);
  operations_.set_last_id(uint64_t{node.index} << 40);  // still exact as a JSON number
}

void Tracker::on_records(Bytes records) {
  const bool whole = for_each_record(records, [this](const pfx_header& header, Bytes record) {
    if (!ended_ && header.gate < PFX_GATES) take(header, record);
  });
  if (!whole) throw Error("the trace is damaged: a record has an impossible length");
}

[[gnu::always_inline]] inline void Tracker::take(const pfx_header& header, Bytes record) {
  if (!started_) return take_start(load<pfx_start>(record));
  latest_ns_ = std::max<uint64_t>(latest_ns_, header.time_ns);
  if (ignored_[header.type]) return;
  const bool is_ended_syscall = header.type == PFX_RECORD_CALL && !is_of_operation(header) &&
                                !is_of_fault(header) && !(header.flags & PFX_CALL_SWEPT);
  is_ended_syscall ? take_syscall(header, record) : take_other(header, record);
}

[[gnu::noinline]] void Tracker::take_other(const pfx_header& header, Bytes record) {
  const RecordScope scope = scope_of(header);
  if (scope == RecordScope::call) return take_call(header, record);
  if (header.type == PFX_RECORD_EXIT) take_exit(load<pfx_exit>(record));
  if (scope == RecordScope::life) return threads_.follow(header, record);
  if (scope == RecordScope::definition) learn_definition(*this, header, record);
  switch (header.type) {
    case PFX_RECORD_SIGNAL:
      return take_signal(header, record);
    case PFX_RECORD_SUMMARY_ROW: {
      const auto row = load<pfx_summary_row>(record);
      return on_summary_row(row, abis_by_gate(start.host_machine, start)[row.key.gate % PFX_GATES]);
    }
    case PFX_RECORD_ROWS_COLLECTED:
      return on_rows_collected();
    case PFX_RECORD_URING_LOSS:
      return operations_.on_loss(load<pfx_uring_loss>(record));
    case PFX_RECORD_TICK:
      return take_tick(header.time_ns);
    case PFX_RECORD_END:
      return take_end(load<pfx_end>(record));
    default:
      return on_other_record(header, record);
  }
}

void Tracker::take_start(const pfx_start& record) {
  if (record.header.type != PFX_RECORD_START)
    throw Error("the trace is damaged: its start is missing");
  const std::optional<Abi> native = abi_of_call(record.host_machine, PFX_GATE_NATIVE);
  if (!native) throw Error("the trace is from an unknown kind of CPU; use a newer pfx-trace");
  start = record;
  host = *native;
  latest_ns_ = record.header.time_ns;
  started_ = true;
  on_start(*this);
}

[[gnu::always_inline]] inline CallPairer& Tracker::pairer_of(const Thread& thread) {
  std::optional<CallPairer>& pairer = pairers_[thread];
  return pairer ? *pairer : pairer.emplace(thread, *this, parts_);
}

[[gnu::always_inline]] inline void Tracker::take_syscall(const pfx_header& header, Bytes record) {
  const Thread& thread = threads_.author_of(header);
  calls_cut_short_ += header.type == PFX_RECORD_CALL && header.flags & PFX_CALL_CUT_SHORT;
  pairer_of(thread).on_call_record(record, thread.process->abi_by_gate[header.gate]);
}

void Tracker::take_call(const pfx_header& header, Bytes record) {
  if (is_of_fault(header)) {
    const Thread& thread = threads_.author_of(header);
    return pairer_of(thread).on_fault_record(record, thread.process->abi_by_gate[header.gate]);
  }
  const bool is_operation = is_of_operation(header);
  if (is_operation && ignored_[PFX_RECORD_URING_SUBMIT]) return;
  // The sweep may have looked at a thread just before it ended, and an operation may complete after
  // its thread has. Neither record proves that the thread lives.
  const bool is_from_outside =
      is_operation ? !(header.flags & PFX_CALL_URING_SUBMIT || header.flags & PFX_CALL_ENTRY_UNSEEN)
                   : header.flags & PFX_CALL_SWEPT;
  const Thread* thread = is_from_outside ? threads_.find(header.tid) : nullptr;
  if (is_from_outside && !thread) return;
  if (!is_operation) return take_syscall(header, record);
  if (!thread) thread = &threads_.author_of(header);
  if (header.type == PFX_RECORD_URING_SUBMIT)
    pairer_of(*thread).note_losses(load<pfx_call>(record).lost, header.time_ns);
  operations_.on_record(record, *thread, thread->process->abi_by_gate[header.gate]);
}

void Tracker::take_signal(const pfx_header& header, Bytes record) {
  const Thread* taker = &threads_.author_of(header);
  const bool stops = header.flags & PFX_SIGNAL_STOPS;
  std::vector<const Thread*> living;
  if (stops || taker->has_exited) living = threads_.threads_of(*taker->process);
  std::erase_if(living, std::mem_fn(&Thread::has_exited));
  // An ignored signal is addressed to the leader even after that has exited.
  if (taker->has_exited && !living.empty()) taker = living.front();
  pairer_of(*taker).on_signal(record);
  if (pairer_of(*taker).holds_signals()) holding_signals_.insert(taker->tid);
  for (const Thread* other : living) {
    if (!stops || other == taker) continue;
    pairer_of(*other).on_group_stop(load<pfx_signal>(record));
    holding_signals_.insert(other->tid);
  }
}

// A leader's call ends here, although its own end is reported only after its last thread's.
void Tracker::take_exit(const pfx_exit& record) {
  const Thread* const thread = threads_.find(record.header.tid);
  if (!thread || thread->pid != record.header.pid) return;
  if (!(record.header.flags & PFX_EXIT_DETACHED)) pairer_of(*thread).close();
  pairer_of(*thread).note_losses(record.lost, record.header.time_ns);
}

void Tracker::on_thread_end(const ThreadEnd& end) {
  CallPairer& pairer = pairer_of(*end.thread);
  if (!end.detached) pairer.close();
  marked_losses_ += pairer.reported_losses();
  pairers_.erase(*end.thread);
  operations_.on_thread_end(*end.thread, end.time_ns, end.detached);
  FanOut::on_thread_end(end);
}

void Tracker::release_signals(uint64_t now_ns) {
  std::erase_if(holding_signals_, [&](uint32_t tid) {
    const Thread* const thread = threads_.find(tid);
    if (thread) pairer_of(*thread).release_overdue_signals(now_ns);
    return !thread || !pairer_of(*thread).holds_signals();
  });
}

void Tracker::take_tick(uint64_t time_ns) {
  release_signals(time_ns);
  operations_.on_tick(time_ns);
  on_tick(time_ns);
}

void Tracker::take_end(const pfx_end& record) {
  const pfx_header& header = record.header;
  release_signals(UINT64_MAX);
  uint64_t marked = marked_losses_;
  for (const auto& [key, pairer] : pairers_) marked += pairer ? pairer->reported_losses() : 0;
  if (record.lost_calls > marked) on_lost(nullptr, record.lost_calls - marked, header.time_ns);
  ended_ = true;

  const bool skipped = header.flags & PFX_END_LOSS_INEXACT;
  TraceEnd end{.time_ns = header.time_ns,
               .skips_are_uncounted = skipped && record.skipped_events == 0,
               .lacked_perf_events = skipped && header.flags & PFX_END_LACKED_PERF_EVENTS,
               .lacked_priority = (header.flags & PFX_END_LACKED_PRIORITY) != 0};
  operations_.on_finish(header.time_ns);
  end[Gap::lost_calls] = std::max<uint64_t>(record.lost_calls, marked) + operations_.lost();
  end[Gap::skipped_events] = std::max<uint64_t>(record.skipped_events, skipped);
  end[Gap::lost_events] = record.lost_events;
  end[Gap::calls_cut_short] = calls_cut_short_;
  end[Gap::unsummarised_calls] = record.unsummarised_calls;
  end[Gap::hidden_operations] =
      ignored_[PFX_RECORD_URING_SUBMIT] && header.flags & PFX_END_SAW_URING;
  end[Gap::hidden_threads] = record.hidden_threads;
  end[Gap::undecided_calls] = record.undecided_calls;
  on_finish(end);
}

void Tracker::finish() {
  if (started_ && !ended_) take_end({.header = {.time_ns = latest_ns_}});
}

}  // namespace pfx
