#include "pfx/filter/event_filter.hpp"

namespace pfx {

EventFilter::EventFilter(FilterConfig config, uint64_t syscall_limit, EventSink& next)
    : config_(std::move(config)), syscall_limit_(syscall_limit), next_(next) {}

bool EventFilter::selects(const Call& call) const {
  return !limit_reached() && config_.syscalls.contains(call.abi, call.number, call.subcall) &&
         (!arguments_ || arguments_->matches(call));
}

bool EventFilter::accepts_error(int error) const {
  if (error == 0) return config_.statuses.successful;
  return config_.statuses.failed && config_.errors.contains(error);
}

bool EventFilter::is_slow(const Call& call, uint64_t now_ns) const {
  return std::max(now_ns, call.entry_ns) - call.entry_ns >= config_.slower_than_ns;
}

void EventFilter::show(Blocked& blocked, const Thread* thread, uint64_t now_ns) {
  if (blocked.shown || thread == nullptr || limit_reached() || !is_slow(blocked.call, now_ns)) {
    return;
  }
  blocked.shown = true;
  blocked.call.thread = thread;
  blocked.call.captured = blocked.items.view();
  blocked.call.exit_ns = now_ns;
  next_.on_blocked(blocked.call);
}

bool EventFilter::settle(const Thread& thread, bool wanted) {
  auto node = blocked_.extract(thread.tid);
  if (node && wanted) show(node.mapped(), &thread, now_ns_);
  return node && node.mapped().shown;
}

void EventFilter::on_start(const TraceContext& context) {
  context_ = &context;
  if (config_.reads_arguments()) arguments_ = std::make_unique<ArgumentFilter>(config_, context);
  next_.on_start(context);
}

void EventFilter::on_process(const Process& process, uint64_t time_ns) {
  if (!limit_reached()) next_.on_process(process, time_ns);
}

void EventFilter::on_thread(const Thread& thread, ThreadOrigin origin, const Thread* parent,
                            uint64_t time_ns) {
  if (!limit_reached()) next_.on_thread(thread, origin, parent, time_ns);
}

void EventFilter::on_exec(const Thread& thread, uint32_t old_tid, uint64_t time_ns) {
  if (old_tid != thread.tid) {
    blocked_.erase(thread.tid);
    if (auto node = blocked_.extract(old_tid)) {
      node.key() = thread.tid;
      blocked_.insert(std::move(node));
    }
  }
  if (!limit_reached()) next_.on_exec(thread, old_tid, time_ns);
}

void EventFilter::on_thread_end(const ThreadEnd& end) {
  now_ns_ = end.time_ns;
  settle(*end.thread, end.detached ? config_.statuses.detached : config_.statuses.unfinished);
  if (!limit_reached()) next_.on_thread_end(end);
}

void EventFilter::on_blocked(const Call& call) {
  if (!selects(call)) return;
  Blocked& blocked = blocked_[call.thread->tid];
  const bool any_outcome_passes = config_.statuses == Statuses{};
  blocked.shown = any_outcome_passes && is_slow(call, call.exit_ns);
  if (blocked.shown) return next_.on_blocked(call);
  blocked.call = call;
  blocked.items.clear();
  blocked.items.append(call.captured);
  if (any_outcome_passes) {
    next_release_ns_ = std::min(next_release_ns_, call.entry_ns + config_.slower_than_ns);
  }
}

void EventFilter::on_call(const Call& call) {
  const bool shown = call.resumed && settle(*call.thread, false);
  const bool outcome_passes =
      call.state == CallState::returned ? accepts_error(call.error()) : config_.statuses.unfinished;
  if (shown ? limit_reached() : !(outcome_passes && is_slow(call, call.exit_ns) && selects(call))) {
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

void EventFilter::on_abandoned(const Thread& thread) {
  // If the kernel filters on results, a call may be abandoned because it was rejected.
  const Statuses& statuses = config_.statuses;
  const bool was_lost = statuses.successful && statuses.failed && config_.slower_than_ns == 0;
  if (settle(thread, statuses.unavailable && was_lost) && !limit_reached()) {
    next_.on_abandoned(thread);
  }
}

void EventFilter::on_signal(const Signal& signal) {
  if (!limit_reached() && config_.signals.contains(signal.number)) next_.on_signal(signal);
}

void EventFilter::on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) {
  if (!limit_reached()) next_.on_lost(thread, calls, time_ns);
}

void EventFilter::on_summary_row(const pfx_summary_row& row, Abi abi) {
  if (config_.syscalls.contains(abi, row.key.number, row.key.subcall)) {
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
    for (auto& [tid, blocked] : blocked_) {
      if (blocked.shown) continue;
      show(blocked, context_->find_thread(tid), time_ns);
      if (blocked.shown) continue;
      next_release_ns_ = std::min(next_release_ns_, blocked.call.entry_ns + config_.slower_than_ns);
    }
  }
  next_.on_tick(time_ns);
}

void EventFilter::on_finish(const TraceEnd& end) {
  if (config_.statuses.detached) {
    for (auto& [tid, blocked] : blocked_) show(blocked, context_->find_thread(tid), end.time_ns);
  }
  next_.on_finish(end);
}

}  // namespace pfx
