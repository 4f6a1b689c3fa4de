#include "pfx/summary/collector.hpp"

#include <utility>

namespace pfx {

void SummaryCollector::on_start(const TraceContext& context) {
  context_ = &context;
  start_ns_ = now_ns_ = context.start.header.time_ns;
  uses_rows_ = context.start.header.flags & PFX_START_KERNEL_SUMMARY;
  grouping_ = make_grouping(by_, context, frames_);
}

void SummaryCollector::on_thread(const Thread& thread, ThreadOrigin /*origin*/,
                                 const Thread* /*parent*/, uint64_t /*time_ns*/) {
  grouping_->on_thread(thread);
}

// The kernel starts new rows for a thread that takes the leader's id. They go to the leader's
// group, which therefore does not end.
void SummaryCollector::on_exec(const Exec& exec) {
  const Thread& thread = *exec.thread;
  grouping_->on_exec(thread);
  if (!exec.changed_id()) return;
  blocked_.remove(thread);
  complete({exec.old_tid, exec.old_start_ns}, thread.rows_complete);
  if (thread.rows_complete) ledger_.settle({thread.tid, thread.start_ns});
}

void SummaryCollector::on_thread_end(const ThreadEnd& end) {
  const Thread& thread = *end.thread;
  blocked_.remove(thread);
  if (end.superseded) return;
  grouping_->on_thread_end(end);
  complete({thread.tid, thread.start_ns}, thread.rows_complete);
}

void SummaryCollector::complete(RowOwner thread, bool has_all_rows) {
  if (uses_rows_ && !has_all_rows) return awaiting_rows_.push_back(thread);
  ledger_.settle(thread);
  grouping_->on_complete(thread);
}

void SummaryCollector::on_blocked(const Call& call) {
  blocked_.add(call, frames_);
  advance_to(call.exit_ns);
}

void SummaryCollector::on_pending(const Call& call, bool /*is_last*/) { on_blocked(call); }

void SummaryCollector::on_call(const Call& call) {
  blocked_.remove(call);
  if (!uses_rows_ && call.state == CallState::returned) grouping_->count(call);
}

void SummaryCollector::on_lost(const Thread* /*thread*/, uint64_t calls, uint64_t /*time_ns*/) {
  if (!uses_rows_) uncounted_calls_ += calls;
}

void SummaryCollector::on_summary_row(const pfx_summary_row& row, Abi abi) {
  if (uses_rows_ && row.calls != 0) ledger_.add(row, abi, *grouping_);
}

void SummaryCollector::on_finish(const TraceEnd& end) {
  advance_to(end.time_ns);
  uncounted_calls_ = uses_rows_ ? end.unsummarised_calls : end.lost_calls;
  finished_ = true;
}

Summary SummaryCollector::summary() const {
  Summary summary{by_, finished_, now_ns_, elapsed_ns(), context_->host};
  summary.uncounted_calls = uncounted_calls_;
  summary.realtime_offset_ns = context_->start.realtime_offset_ns;
  summary.blocked = blocked_.list(*context_, now_ns_);

  using Totals = std::map<uint64_t, CallStats>;  // by syscall_key()
  std::map<uint64_t, Totals> totals;             // by the serial that a group is shown under
  std::map<std::string, uint64_t> joined_serials;
  std::unordered_map<const Group*, Totals*> totals_of;
  for (const auto& [serial, group] : grouping_->groups()) {
    const std::optional<std::string> name = grouping_->join_name(group);
    Totals& sums = totals[name ? joined_serials.try_emplace(*name, serial).first->second : serial];
    for (const auto& [syscall, stats] : group.syscalls) sums[syscall].merge(stats);
    totals_of[&group] = &sums;
  }
  ledger_.for_each_open_row([&](const RowLedger::OpenRow& row) {
    (*totals_of.at(row.group))[row.syscall].merge(row.stats);
  });

  for (auto& [serial, syscalls] : totals) {
    if (syscalls.empty()) continue;
    const Group& group = grouping_->groups().at(serial);
    SummaryGroup& shown = summary.groups.emplace_back(
        SummaryGroup{grouping_->current_key(group), serial, group.ended});
    shown.lines.reserve(syscalls.size());
    for (auto& [syscall, stats] : syscalls) {
      shown.total.merge(stats);
      shown.lines.push_back(summary_line(syscall, std::move(stats)));
    }
    syscalls.clear();
  }
  return summary;
}

void SummaryCollector::forget_ended_threads() {
  ledger_.settle_ended_groups();
  grouping_->forget_ended();
  for (const RowOwner& thread : std::exchange(awaiting_rows_, {})) complete(thread, true);
}

}  // namespace pfx
