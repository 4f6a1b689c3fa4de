#include "pfx/filter/event_filter.hpp"

#include <algorithm>

namespace pfx {

EventFilter::EventFilter(Filter filter, uint64_t syscall_limit, EventSink& next)
    : filter_(std::move(filter)), syscall_limit_(syscall_limit), next_(next) {}

Truth EventFilter::selects(const Call& call) {
  if (limit_reached() || !filter_.syscalls.set.contains(call.abi, call.number, call.subcall)) {
    return Truth::no;
  }
  if (decoder_) {
    using enum ArgumentCondition::Verdict;
    const auto verdict = filter_.arguments.judge(call, *decoder_);
    undecided_calls_ += verdict == unknown && call.state != CallState::blocked;
    if (verdict != passes) return Truth::no;
  }
  return matches_expressions(call);
}

Truth EventFilter::matches_expressions(const Call& call) {
  Truth truth = Truth::yes;
  if (!matcher_) return truth;
  for (const auto& expression : filter_.where.expressions) {
    truth = std::min(truth, matcher_->match(*expression, call));
    if (truth != Truth::no) continue;
    undecided_calls_ += matcher_->lacked_values() && call.state != CallState::blocked;
    break;
  }
  return truth;
}

void EventFilter::plan_release(const Call& call, uint64_t now_ns) {
  const uint64_t elapsed_ns = now_ns - std::min(call.entry_ns, now_ns);
  uint64_t next_ns =
      filter_.duration.least_ns > elapsed_ns ? filter_.duration.least_ns : UINT64_MAX;
  for (const auto& expression : filter_.where.expressions) {
    next_ns = std::min(next_ns, expression->next_duration_ns(elapsed_ns));
  }
  if (next_ns != UINT64_MAX) next_release_ns_ = std::min(next_release_ns_, call.entry_ns + next_ns);
}

// In the order of their threads' ids, so that a replay shows them as the live trace did.
std::vector<EventFilter::Blocked*> EventFilter::held_back() {
  std::vector<Blocked*> held;
  for (auto& [key, blocked] : blocked_) {
    if (!blocked.shown) held.push_back(&blocked);
  }
  std::ranges::sort(held, {}, [](const Blocked* blocked) { return blocked->call.thread->tid; });
  return held;
}

void EventFilter::show(Blocked& blocked, uint64_t now_ns, bool is_final) {
  if (blocked.shown || limit_reached() || !filter_.duration.passes(blocked.call.entry_ns, now_ns)) {
    return;
  }
  blocked.call.captured = blocked.items.view();
  blocked.call.exit_ns = now_ns;
  Call judged = blocked.call;
  if (is_final) judged.state = CallState::no_return;
  blocked.shown = matches_expressions(judged) == Truth::yes;
  if (blocked.shown) next_.on_blocked(blocked.call);
}

bool EventFilter::settle(const Thread& thread, bool wanted) {
  std::optional<Blocked> blocked = blocked_.take(thread);
  if (blocked && wanted) show(*blocked, now_ns_, true);
  return blocked && blocked->shown;
}

void EventFilter::on_start(const TraceContext& context) {
  if (!filter_.arguments.passes_all()) {
    decoder_.emplace(DecodeOptions{.string_limit = max_string_limit}, context);
  }
  if (!filter_.where.passes_all()) matcher_.emplace(filter_.where.string_limit, context);
  next_.on_start(context);
}

void EventFilter::on_process(const Process& process, uint64_t time_ns) {
  if (!limit_reached()) next_.on_process(process, time_ns);
}

void EventFilter::on_thread(const Thread& thread, ThreadOrigin origin, const Thread* parent,
                            uint64_t time_ns) {
  if (!limit_reached()) next_.on_thread(thread, origin, parent, time_ns);
}

void EventFilter::on_exec(const Exec& exec) {
  // As in strace, the start of an exec that changes its thread's id has the status `detached`.
  if (exec.changed_id() && !filter_.outcome.passes_all() && filter_.outcome.statuses.detached) {
    now_ns_ = exec.time_ns;
    settle(*exec.thread, true);
  }
  if (!limit_reached()) next_.on_exec(exec);
}

void EventFilter::on_thread_end(const ThreadEnd& end) {
  now_ns_ = end.time_ns;
  held_operations_.erase(held_operations_.lower_bound({end.thread->key, 0}),
                         held_operations_.upper_bound({end.thread->key, UINT64_MAX}));
  settle(*end.thread,
         end.detached ? filter_.outcome.statuses.detached : filter_.outcome.statuses.unfinished);
  if (!limit_reached()) next_.on_thread_end(end);
}

void EventFilter::on_blocked(const Call& call) {
  const Truth truth = selects(call);
  if (truth == Truth::no) return;
  Blocked& blocked = blocked_[*call.thread];
  const bool any_outcome_passes = filter_.outcome.passes_all();
  blocked.shown = any_outcome_passes && truth == Truth::yes &&
                  filter_.duration.passes(call.entry_ns, call.exit_ns);
  if (blocked.shown) return next_.on_blocked(call);
  blocked.call = call;
  blocked.items.clear();
  blocked.items.append(call.captured);
  if (any_outcome_passes) plan_release(call, call.exit_ns);
}

void EventFilter::on_call(const Call& call) {
  if (call.operation != 0 && !held_operations_.empty()) {
    const auto held = held_operations_.find(operation_key(call));
    if (held != held_operations_.end() && call.has_more) {
      held->second.call.entry_ns = call.exit_ns;
      plan_release(held->second.call, call.exit_ns);
    } else if (held != held_operations_.end()) {
      held_operations_.erase(held);
    }
  }
  const bool shown = call.resumed && settle(*call.thread, false);
  const bool outcome_passes = call.state == CallState::returned
                                  ? filter_.outcome.passes_result(call.error())
                                  : filter_.outcome.statuses.unfinished;
  if (shown ? limit_reached()
            : !(outcome_passes && filter_.duration.passes(call.entry_ns, call.exit_ns) &&
                selects(call) == Truth::yes)) {
    return;
  }
  if (call.resumed == shown) {
    next_.on_call(call);
  } else {
    Call whole = call;
    whole.resumed = false;
    next_.on_call(whole);
  }
  if (++calls_ == syscall_limit_) limit_reached_ = true;
}

void EventFilter::on_pending(const Call& call, bool is_last) {
  if (is_last) held_operations_.erase(operation_key(call));
  if (!(is_last ? filter_.outcome.statuses.detached : filter_.outcome.passes_all())) return;
  Truth truth = selects(call);
  if (truth == Truth::pending && is_last) {
    Call judged = call;
    judged.state = CallState::no_return;
    truth = matches_expressions(judged);
  }
  if (truth == Truth::yes && filter_.duration.passes(call.entry_ns, call.exit_ns)) {
    return next_.on_pending(call, is_last);
  }
  if (truth == Truth::no || is_last) return;
  Blocked& held = held_operations_[operation_key(call)];
  held.call = call;
  held.items.clear();
  held.items.append(call.captured);
  plan_release(call, call.exit_ns);
}

void EventFilter::release_operations(uint64_t now_ns) {
  for (auto next = held_operations_.begin(); next != held_operations_.end();) {
    const auto place = next++;
    Call& call = place->second.call;
    call.captured = place->second.items.view();
    call.exit_ns = std::max(now_ns, call.entry_ns);
    if (filter_.duration.passes(call.entry_ns, call.exit_ns) && selects(call) == Truth::yes) {
      next_.on_pending(call, false);
      held_operations_.erase(place);
    } else {
      plan_release(call, now_ns);
    }
  }
}

void EventFilter::on_abandoned(const Thread& thread) {
  // If the kernel filters on results, a call may be abandoned because it was rejected.
  const Statuses& statuses = filter_.outcome.statuses;
  const bool was_lost = statuses.successful && statuses.failed && filter_.duration.least_ns == 0 &&
                        !filter_.where.may_reject_at_exit();
  if (settle(thread, statuses.unavailable && was_lost) && !limit_reached()) {
    next_.on_abandoned(thread);
  }
}

void EventFilter::on_signal(const Signal& signal) {
  if (!limit_reached() && filter_.signals.set.contains(signal.number)) next_.on_signal(signal);
}

void EventFilter::on_stop(const Thread& thread, int signal, uint64_t time_ns) {
  if (!limit_reached() && filter_.signals.set.contains(signal))
    next_.on_stop(thread, signal, time_ns);
}

void EventFilter::on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) {
  if (!limit_reached()) next_.on_lost(thread, calls, time_ns);
}

void EventFilter::on_summary_row(const pfx_summary_row& row, Abi abi) {
  if (filter_.syscalls.set.contains(abi, row.key.number, row.key.subcall)) {
    next_.on_summary_row(row, abi);
  }
}

void EventFilter::on_code_record(const pfx_header& header, Bytes record) {
  next_.on_code_record(header, record);
}

void EventFilter::on_tick(uint64_t time_ns) {
  now_ns_ = time_ns;
  if (time_ns >= next_release_ns_) {
    next_release_ns_ = UINT64_MAX;
    for (Blocked* blocked : held_back()) {
      show(*blocked, time_ns, false);
      if (!blocked->shown) plan_release(blocked->call, time_ns);
    }
    release_operations(time_ns);
  }
  next_.on_tick(time_ns);
}

void EventFilter::on_finish(const TraceEnd& end) {
  if (filter_.outcome.statuses.detached) {
    for (Blocked* blocked : held_back()) show(*blocked, end.time_ns, true);
  }
  next_.on_finish(end);
}

}  // namespace pfx
