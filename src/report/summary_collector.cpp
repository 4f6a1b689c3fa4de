#include "pfx/report/summary_collector.hpp"

#include <algorithm>

#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

// A syscall as one number, which orders an ABI's calls as its table does.
constexpr unsigned abi_shift = 40;
constexpr uint64_t unknown_syscall = uint64_t{1} << 32;

// A server meets new sockets without end, and each group takes about 2 KB.
constexpr size_t most_named_groups = 10'000;

uint64_t syscall_key(Abi abi, uint32_t number, uint32_t subcall) {
  const Syscall* known = find_syscall(abi, number, subcall);
  return static_cast<uint64_t>(abi) << abi_shift |
         (known ? known->index : unknown_syscall | number);
}

SummaryLine line_of(uint64_t key, CallStats stats) {
  const auto abi = static_cast<Abi>(key >> abi_shift);
  const auto low = static_cast<uint32_t>(key);
  NameBuffer buffer;
  const std::string_view name =
      key & unknown_syscall ? syscall_name(abi, low, 0, buffer) : syscalls_of(abi)[low].name();
  return {abi, std::string(name), key, std::move(stats)};
}

}  // namespace

SummaryCollector::Caller SummaryCollector::caller_of(const Thread& thread) {
  return {thread.tid, thread.pid, thread.start_ns, thread.cgroup_id};
}

void SummaryCollector::on_start(const TraceContext& context) {
  context_ = &context;
  start_ns_ = now_ns_ = context.start.header.time_ns;
  uses_rows_ = uses_rows_ && (context.start.header.flags & PFX_START_KERNEL_SUMMARY);
}

SummaryCollector::Identity SummaryCollector::identity_of(const Caller& caller) const {
  if (by_ == SummaryBy::thread) return {caller.tid, caller.start_ns};
  if (by_ == SummaryBy::process) return {caller.pid, 0};
  if (by_ == SummaryBy::container) return {caller.cgroup_id, 0};
  return {};
}

uint64_t SummaryCollector::group_of(const Caller& caller) {
  const auto [place, is_new] = group_serials_.try_emplace(identity_of(caller), next_serial_);
  if (!is_new) return place->second;
  Group& group = groups_[next_serial_++];
  group.cgroup_id = caller.cgroup_id;
  if (by_ == SummaryBy::thread) group.key.tid = caller.tid;
  if (by_ == SummaryBy::thread || by_ == SummaryBy::process) group.key.pid = caller.pid;
  if (by_ == SummaryBy::thread || caller.tid == caller.pid) group.start_ns = caller.start_ns;
  return place->second;
}

// A process goes by its leader's name, or by another thread's while the leader is not traced.
bool SummaryCollector::names_group(const Group& group, uint32_t tid) const {
  return group.key.pid && (group.key.tid || tid == group.key.pid || !group.key.comm);
}

void SummaryCollector::note_name(const Thread& thread) {
  const auto place = group_serials_.find(identity_of(caller_of(thread)));
  if (place == group_serials_.end()) return;
  Group& group = groups_.at(place->second);
  if (names_group(group, thread.tid)) group.key.comm = thread.comm;
}

void SummaryCollector::on_thread(const Thread& thread, ThreadOrigin /*origin*/,
                                 const Thread* /*parent*/, uint64_t /*time_ns*/) {
  if (by_ != SummaryBy::process) return;
  if (thread.tid == thread.pid) {
    Group& known = groups_.at(group_of(caller_of(thread)));
    const bool pid_reused = known.start_ns ? known.start_ns != thread.start_ns : known.ended;
    if (pid_reused) {
      group_serials_.erase(identity_of(caller_of(thread)));
      last_group_ = nullptr;
    } else {
      known.start_ns = thread.start_ns;
    }
  }
  group_of(caller_of(thread));
  note_name(thread);
}

void SummaryCollector::on_exec(const Thread& thread, uint32_t old_tid, uint64_t time_ns) {
  note_name(thread);
  if (old_tid == thread.tid) return;
  blocked_.erase(thread.tid);
  blocked_.erase(old_tid);
  close_once_complete(holder_of({old_tid, time_ns}), thread);
  if (thread.rows_complete) settle_rows({thread.tid, thread.start_ns});  // the old leader's
}

void SummaryCollector::on_thread_end(const ThreadEnd& end) {
  const Thread& thread = *end.thread;
  blocked_.erase(thread.tid);
  note_name(thread);
  if (by_ == SummaryBy::process && end.last_of_process) {
    groups_.at(group_of(caller_of(thread))).ended = true;
  }
  close_once_complete({thread.tid, thread.start_ns}, thread);
}

void SummaryCollector::close_once_complete(const Identity& id, const Thread& thread) {
  if (thread.rows_complete || !uses_rows_) {
    close_thread(id);
  } else {
    awaiting_rows_.push_back(id);
  }
}

SummaryCollector::Identity SummaryCollector::holder_of(const Identity& tid_and_time) const {
  const auto latest_in = [&](const auto& threads) {
    const auto after = threads.upper_bound(tid_and_time);
    const bool found =
        after != threads.begin() && std::prev(after)->first.first == tid_and_time.first;
    return found ? std::prev(after)->first : Identity{};
  };
  return by_ == SummaryBy::thread ? latest_in(group_serials_) : latest_in(rows_of_thread_);
}

void SummaryCollector::close_thread(const Identity& thread) {
  settle_rows(thread);
  const auto place = group_serials_.find(thread);
  if (by_ == SummaryBy::thread && place != group_serials_.end()) {
    groups_.at(place->second).ended = true;
  }
}

void SummaryCollector::settle_rows(const Identity& thread) {
  const auto rows = rows_of_thread_.extract(thread);
  if (!rows) return;
  for (const RowKey& key : rows.mapped()) {
    const auto row = live_rows_.extract(key);
    groups_.at(row.mapped().group).syscalls[row.mapped().syscall].merge(row.mapped().stats);
  }
}

void SummaryCollector::on_blocked(const Call& call) {
  const Thread& thread = *call.thread;
  NameBuffer buffer;
  const std::string name(syscall_name(call.abi, call.number, call.subcall, buffer));
  blocked_[thread.tid] = {{thread.tid, thread.pid, thread.comm, call.abi, name, 0, call.entry_seen},
                          call.entry_ns};
  advance_to(call.exit_ns);
}

CallStats& SummaryCollector::count(Group& group, const Call& call) {
  CallStats& stats = group.syscalls[syscall_key(call.abi, call.number, call.subcall)];
  if (const auto duration = call.duration_ns()) {
    stats.add_call(call.error(), *duration);
  } else {
    stats.add_untimed_call(call.error());
  }
  return stats;
}

void SummaryCollector::on_call(const Call& call) {
  const Thread& thread = *call.thread;
  if (!blocked_.empty()) blocked_.erase(thread.tid);
  if (uses_rows_ || call.state != CallState::returned) return;
  if (by_ == SummaryBy::file || by_ == SummaryBy::stack) return;
  const Identity identity = identity_of(caller_of(thread));
  if (!last_group_ || identity != last_identity_) {
    last_identity_ = identity;
    last_group_ = &groups_.at(group_of(caller_of(thread)));
  }
  Group& group = *last_group_;
  group.cgroup_id = thread.cgroup_id;
  if (names_group(group, thread.tid) && group.key.comm != thread.comm) group.key.comm = thread.comm;
  count(group, call);
}

CallStats& SummaryCollector::count_under(std::string_view identity, const Call& call,
                                         std::string_view label) {
  auto place = named_serials_.find(identity);
  if (place == named_serials_.end() && named_serials_.size() >= most_named_groups) {
    identity = label = "(others)";
    place = named_serials_.find(identity);
  }
  if (place == named_serials_.end()) place = named_serials_.emplace(identity, next_serial_++).first;
  Group& group = groups_[place->second];
  std::optional<std::string>& shown = by_ == SummaryBy::file ? group.key.file : group.key.stack;
  if (!shown) shown = label.empty() ? identity : label;
  if (label.size() > shown->size()) shown = label;
  return count(group, call);
}

void SummaryCollector::on_lost(const Thread* /*thread*/, uint64_t calls, uint64_t /*time_ns*/) {
  if (!uses_rows_) uncounted_calls_ += calls;
}

void SummaryCollector::on_summary_row(const pfx_summary_row& row, Abi abi) {
  if (!uses_rows_ || row.calls == 0) return;
  const RowKey key{row.key.serial, row.key.number, row.key.error, row.key.subcall, row.key.gate};
  const auto [place, is_new] = live_rows_.try_emplace(key);
  LiveRow& live = place->second;
  // Of two copies with as many calls, the first may have been read in the middle of an update.
  if (row.calls >= live.stats.calls) live.stats = CallStats::from_row(row);
  if (!is_new) return;

  const Caller caller{row.header.tid, row.header.pid, row.thread_start_ns, row.cgroup_id};
  live.group = group_of(caller);
  live.syscall = syscall_key(abi, row.key.number, row.key.subcall);
  rows_of_thread_[{caller.tid, caller.start_ns}].push_back(key);
  Group& group = groups_.at(live.group);
  if (names_group(group, caller.tid) && row.key.serial >= group.name_serial) {
    group.key.comm = until_nul(bytes_of(row.comm));
    group.cgroup_id = row.cgroup_id;
    if (group.key.tid || caller.tid == caller.pid) group.name_serial = row.key.serial;
  }
}

void SummaryCollector::on_finish(const TraceEnd& end) {
  advance_to(end.time_ns);
  uncounted_calls_ = uses_rows_ ? end.unsummarised_calls : end.lost_calls;
  finished_ = true;
}

std::optional<std::string> SummaryCollector::container_of(uint64_t cgroup_id) const {
  const auto name = context_->containers.find(cgroup_id);
  if (name == context_->containers.end()) return std::nullopt;
  return name->second;
}

GroupKey SummaryCollector::current_key(const Group& group) const {
  GroupKey key = group.key;
  if (by_ == SummaryBy::container || key.tid) key.container = container_of(group.cgroup_id);
  if (key.pid) {
    // A thread may have been renamed since its last call.
    const Thread* thread = context_->find_thread(key.tid.value_or(*key.pid));
    if (thread && thread->start_ns == group.start_ns) key.comm = thread->comm;
  }
  return key;
}

Summary SummaryCollector::summary() const {
  Summary summary{by_, finished_, now_ns_, elapsed_ns(), context_->host};
  summary.uncounted_calls = uncounted_calls_;
  summary.realtime_offset_ns = context_->start.realtime_offset_ns;

  // The cgroups of one container share the serial of the first.
  std::map<std::optional<std::string>, uint64_t> container_serials;
  std::map<uint64_t, std::map<uint64_t, CallStats>> totals;
  const auto totals_of = [&](uint64_t serial) -> std::map<uint64_t, CallStats>& {
    if (by_ != SummaryBy::container) return totals[serial];
    const auto name = container_of(groups_.at(serial).cgroup_id);
    return totals[container_serials.try_emplace(name, serial).first->second];
  };
  for (const auto& [serial, group] : groups_) {
    for (const auto& [syscall, stats] : group.syscalls) totals_of(serial)[syscall].merge(stats);
  }
  for (const auto& [key, row] : live_rows_) totals_of(row.group)[row.syscall].merge(row.stats);

  for (auto& [serial, syscalls] : totals) {
    const Group& group = groups_.at(serial);
    SummaryGroup& shown =
        summary.groups.emplace_back(SummaryGroup{current_key(group), serial, group.ended});
    shown.lines.reserve(syscalls.size());
    for (auto& [syscall, stats] : syscalls) {
      shown.total.merge(stats);
      shown.lines.push_back(line_of(syscall, std::move(stats)));
    }
    syscalls.clear();
  }

  for (const auto& [tid, waiting] : blocked_) {
    BlockedCall& call = summary.blocked.emplace_back(waiting.call);
    call.waited_ns = now_ns_ - std::min(now_ns_, waiting.since_ns);
    if (const Thread* thread = context_->find_thread(tid)) {
      call.comm = thread->comm;
      call.container = container_of(thread->cgroup_id);
    }
  }
  std::ranges::sort(summary.blocked, [](const BlockedCall& a, const BlockedCall& b) {
    return std::pair(b.waited_ns, a.tid) < std::pair(a.waited_ns, b.tid);
  });
  return summary;
}

void SummaryCollector::forget_ended_threads() {
  last_group_ = nullptr;
  std::erase_if(group_serials_, [this](const auto& entry) {
    const auto& [thread, serial] = entry;
    if (!groups_.at(serial).ended) return false;
    settle_rows(thread);
    groups_.erase(serial);
    return true;
  });
  for (const Identity& thread : std::exchange(awaiting_rows_, {})) close_thread(thread);
}

}  // namespace pfx
