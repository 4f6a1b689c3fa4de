#include "pfx/reports/time_ledger.hpp"

#include <algorithm>

#include "described/trait.hpp"
#include "pfx/base/units.hpp"

namespace pfx {
namespace {

constexpr size_t most_timed_threads = 10'000;
constexpr size_t most_thread_names = 1'000;
constexpr size_t most_time_rows = 200'000;
constexpr size_t most_title_bytes = 512;
constexpr uint64_t long_sleep_ns = 20 * millisecond_ns;
// A recording may be cut between two spans of a thread. After a longer silence, it did not run.
constexpr uint64_t longest_silence_ns = 100 * millisecond_ns;

void add_share(pfx_share& to, const pfx_share& share) {
  to = {to.ns + share.ns, to.asleep_ns + share.asleep_ns, to.runq_ns + share.runq_ns,
        to.limited_ns + share.limited_ns, to.count + share.count};
}

}  // namespace

TimedThread& TimeLedger::enrol(const Thread& thread, std::string_view process_name) {
  const auto add = [&](const std::string& name) -> TimedThread& {
    return threads_.emplace_back(TimedThread{.index = static_cast<uint32_t>(threads_.size()),
                                             .comm = name,
                                             .process_name = name,
                                             .node = thread.node});
  };
  if (threads_.size() < most_timed_threads) {
    TimedThread& own = add({});
    own.pid = thread.pid;
    return own;
  }
  totals_.merged_threads = true;
  std::pair key(thread.node, std::string(process_name));
  if (namesakes_.size() >= most_thread_names && !namesakes_.contains(key)) key.second = "(others)";
  TimedThread*& shared = namesakes_[key];
  return *(shared = shared ? shared : &add(key.second));
}

void TimeLedger::describe(Account& account, const Thread& thread) {
  const Thread* const leader = context_->find_thread(thread.pid);
  const std::string& process_name = (leader ? *leader : thread).comm;
  totals_.threads += account.thread == nullptr;
  // Between a fork and an exec, a thread does too little to be listed apart.
  const bool is_another = std::exchange(account.has_new_program, false) && account.thread &&
                          (account.thread->ns > PFX_SAMPLE_PERIOD_NS || account.thread->pid == 0);
  if (!account.thread || is_another) account.thread = &enrol(thread, process_name);
  TimedThread& timed = *account.thread;
  if (timed.pid == 0) return;
  timed.tid = thread.tid;
  timed.parent_pid = thread.parent_pid.value_or(0);
  timed.comm = thread.comm;
  timed.process_name = process_name;
  timed.command_line.assign(thread.process->command_line, 0, most_title_bytes);
  timed.cgroup_id = thread.cgroup_id;
}

void TimeLedger::add(const Span& span) {
  const Thread& thread = *span.call.thread;
  Account& account = accounts_[thread];
  // Both a cut and an overlap of recordings leave spans that begin too early.
  account.counted_ns = std::max<uint64_t>(account.counted_ns, context_->start.header.time_ns);
  if (span.call.exit_ns < account.counted_ns) return;
  describe(account, thread);
  const Scene* scene = &scenes_.of(span);
  // A select that times out clears its sets, so only an earlier look tells what it watched.
  const bool was_seen_open = account.open && account.open->to_ns > span.call.entry_ns;
  if (was_seen_open && span.call.has(Trait::polls) && span.call.result == 0 &&
      scene->subject.empty() && !account.open->scene->subject.empty()) {
    scene = account.open->scene;
  }
  const Entry entry{span.time, scene, span.from_ns(), span.call.exit_ns};
  account.is_closed = span.is(PFX_SPAN_LAST);
  if (span.is(PFX_SPAN_OPEN) && !account.is_closed) {
    account.open = entry;
    return;
  }
  account.thread->ended_by_itself |= span.call.has(Trait::never_returns);
  enter(account, entry);
}

void TimeLedger::enter(Account& account, Entry entry) {
  pfx_span& time = entry.time;
  const auto activity = static_cast<pfx_activity>(time.activity);
  TimedThread& thread = *account.thread;
  const uint64_t stretch_end_ns = entry.to_ns - (activity == PFX_IN_CALL ? time.own.ns : 0);
  if (entry.from_ns < account.counted_ns) drop_earliest(time, account.counted_ns - entry.from_ns);
  totals_.from_ns = std::min(totals_.from_ns, std::max(entry.from_ns, account.counted_ns));
  totals_.to_ns = std::max(totals_.to_ns, account.counted_ns = entry.to_ns);
  account.open.reset();
  account.last_call = activity == PFX_IN_CALL ? entry.scene : nullptr;
  if (time.limit_millicpus != 0) thread.limit_millicpus = time.limit_millicpus;
  for (size_t pool = 0; pool < PFX_ACTIVITIES; pool++)
    add_share(account.pools[pool], time.pooled[pool]);
  if (time.stopped_ns != 0) {
    row_of(thread, scenes_.unseen(PFX_IN_CODE), PFX_IN_CODE, TimeKind::stopped).ns +=
        time.stopped_ns;
    thread.ns += time.stopped_ns;
  }

  const bool is_code = activity == PFX_IN_CODE, is_sampled = time.flags & PFX_SPAN_SAMPLED;
  pfx_share share = time.own;
  if (is_sampled) {
    pfx_share& pool = account.pools[activity];
    add_share(share, time.lost != 0 ? take_from(pool, time.weight_ns)
                     : is_code      ? std::exchange(pool, {})
                                    : take_for_sample(pool, time));
    account.last_samples[activity] = entry.scene;
    totals_.samples += is_code;
    totals_.longest_step_ns = std::max<uint64_t>(totals_.longest_step_ns, time.step_ns);
  } else if (is_code && entry.scene->stack.empty()) {
    add_share(account.pools[activity], std::exchange(share, {}));
  }
  charge(account, *entry.scene, activity, share, is_sampled);
  if (activity == PFX_IN_CALL && time.own.asleep_ns >= long_sleep_ns)
    thread.waited_until_ns = entry.to_ns;

  const uint64_t stretch_ns = std::min<uint64_t>(
      time.stretch_ns, stretch_end_ns - std::min(stretch_end_ns, totals_.from_ns));
  stalls_.extend(account.stretch, thread, stretch_end_ns - stretch_ns, stretch_ns);
  if (activity != PFX_IN_CALL) account.stretch.add(*entry.scene, share.ns);

  totals_.lost_spans += time.lost;
  if (time.lost != 0) account.last_samples = {};
  if (time.lost != 0) empty_pools(account);
}

// What is left is a few samples' worth at most, and most likely goes with the last one.
void TimeLedger::empty_pools(Account& account) {
  for (const pfx_activity activity : {PFX_IN_CODE, PFX_IN_CALL, PFX_IN_FAULT}) {
    const Scene* const last = std::exchange(account.last_samples[activity], nullptr);
    charge(account, last ? *last : scenes_.unseen(activity), activity,
           std::exchange(account.pools[activity], {}), true);
  }
}

void TimeLedger::charge(const Account& account, const Scene& scene, pfx_activity activity,
                        const pfx_share& share, bool is_sampled) {
  TimedThread& thread = *account.thread;
  const auto add = [&](TimeKind kind, uint64_t ns, uint64_t asleep_ns = 0, uint64_t count = 0) {
    if (ns == 0) return;
    TimeRow& row = row_of(thread, scene, activity, kind);
    row.ns += ns;
    row.asleep_ns += asleep_ns;
    row.count += count;
    row.until_ns = account.counted_ns;
    row.is_sampled |= is_sampled;
    thread.ns += ns;
  };
  add(TimeKind::limit, share.limited_ns);
  add(TimeKind::runq, share.runq_ns - share.limited_ns);
  if (activity == PFX_IN_CODE) {
    // Outside a call, a thread sleeps only for memory, even if the fault is not a major one.
    add(TimeKind::fault, share.asleep_ns, share.asleep_ns);
    add(TimeKind::cpu, running_ns(share));
  } else {
    add(activity == PFX_IN_CALL ? TimeKind::call : TimeKind::fault, share.ns - share.runq_ns,
        share.asleep_ns, share.count);
  }
}

TimeRow& TimeLedger::row_of(const TimedThread& thread, const Scene& scene, pfx_activity activity,
                            TimeKind kind) {
  const auto key_of = [&](const Scene& of) {
    return (uint64_t{thread.index} << 32 | of.index) * time_kinds + static_cast<size_t>(kind);
  };
  const bool fits = rows_.size() < most_time_rows || row_places_.contains(key_of(scene));
  totals_.merged_rows |= !fits || scenes_.overflowed();
  const Scene& kept = fits ? scene : scenes_.unseen(activity);
  const auto [place, is_new] = row_places_.try_emplace(key_of(kept), rows_.size());
  if (is_new) rows_.push_back({&thread, &kept, kind});
  return rows_[place->second];
}

void TimeLedger::note_exec(const Thread& thread) {
  Account& account = accounts_[thread];
  if (account.thread) empty_pools(account);
  account.has_new_program = true;
}

// The kernel closes every account, so only a recording that was cut leaves one open.
void TimeLedger::close(Account& account, uint64_t time_ns) {
  const uint64_t known_ns =
      std::max<uint64_t>({account.counted_ns, account.seen_ns, context_->start.header.time_ns});
  const uint64_t silence_ns = account.is_closed ? 0 : time_ns - std::min(time_ns, known_ns);
  if (std::optional<Entry> open = account.open) {
    const uint64_t later_ns = time_ns - std::min(time_ns, open->to_ns);
    add_share(open->time.own, {.ns = later_ns, .asleep_ns = later_ns});
    open->to_ns += later_ns;
    enter(account, *open);
  } else if (silence_ns > longest_silence_ns) {
    totals_.unaccounted_ns += silence_ns;
  } else if (account.last_call) {
    // Had it gone on to compute, a sample would have shown that.
    charge(account, *account.last_call, PFX_IN_CALL, {.ns = silence_ns, .asleep_ns = silence_ns},
           true);
  } else {
    account.pools[PFX_IN_CODE].ns += silence_ns;
  }
  if (!account.thread) return;
  empty_pools(account);
  stalls_.end(account.stretch);
}

void TimeLedger::end_thread(const Thread& thread, uint64_t time_ns) {
  if (std::optional<Account> account = accounts_.take(thread)) close(*account, time_ns);
}

void TimeLedger::finish(uint64_t time_ns) {
  std::map<ThreadKey, Account*> in_order;
  for (auto& [key, account] : accounts_) in_order[key] = &account;
  for (const auto& [key, account] : in_order) close(*account, time_ns);
  totals_.from_ns = std::min(totals_.from_ns, totals_.to_ns);
}

}  // namespace pfx
