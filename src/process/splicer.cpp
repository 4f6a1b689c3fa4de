#include "pfx/process/splicer.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "pfx/base/units.hpp"
#include "pfx/events/calls_in_progress.hpp"
#include "pfx/events/fan_out.hpp"
#include "pfx/events/operation.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/process/recent_events.hpp"
#include "pfx/process/span_records.hpp"
#include "pfx/records/layout.hpp"
#include "pfx/records/nodes.h"

namespace pfx {
namespace {

using RecordedSpan = std::pair<uint64_t, uint64_t>;

uint64_t time_between(std::vector<RecordedSpan> spans) {
  std::ranges::sort(spans);
  uint64_t between_ns = 0;
  uint64_t reached_ns = UINT64_MAX;
  for (const auto& [begin_ns, end_ns] : spans) {
    between_ns += begin_ns - std::min(begin_ns, reached_ns);
    reached_ns = reached_ns == UINT64_MAX ? end_ns : std::max(reached_ns, end_ns);
  }
  return between_ns;
}

uint64_t event_digest(std::initializer_list<uint64_t> values) {
  uint64_t digest = 0;
  for (const uint64_t value : values) digest = (digest ^ value) * 0x9e3779b97f4a7c15 + 1;
  return digest;
}

uint64_t request_digest(const Call& call) {
  if (call.is_fault()) return event_digest({call.number, call.args[0]});
  if (call.operation == 0) return event_digest({call.number});
  return event_digest({call.number, call.subcall, operation_tag(call.captured).user_data});
}

bool is_same_cgroup(const Thread& one, const Thread& other) {
  return (one.cgroup_id ^ other.cgroup_id) % (uint64_t{1} << PFX_NODE_SHIFT) == 0;
}

}  // namespace

struct Splicer::SplicedProcess {
  // Takes what a recording knows, and keeps what only an earlier one knew.
  void update(const Process& own) {
    if (is_before(own.generation, shown.generation)) return;
    Process earlier = std::exchange(shown, own);
    shown.key = earlier.key;
    shown.node = earlier.node;
    shown.cpu_ns = std::max(own.cpu_ns, earlier.cpu_ns);
    if (own.parent_pid == 0) shown.parent_pid = earlier.parent_pid;
    if (!own.command_line.empty() || own.generation != earlier.generation) return;
    shown.command_line = std::move(earlier.command_line);
    shown.command_is_cut = earlier.command_is_cut;
  }

  Process shown;
  std::map<ThreadKey, std::weak_ptr<SplicedThread>> threads;
};

struct Splicer::SplicedThread {
  struct PendingOperation {
    uint64_t id = 0;
    const Recording* told_by = nullptr;
  };

  Thread shown;
  std::shared_ptr<SplicedProcess> process;
  uint64_t start_ns = 0;                    // on the machine's clock; 0 if it is unknown
  std::optional<uint32_t> exec_generation;  // of the latest exec that the sink has heard of

  size_t holders = 0;  // the recordings that have it now
  std::vector<RecordedSpan> recorded;
  ThreadEnd end{.detached = true};  // as far as is known
  bool has_ended = false;           // for the sink

  std::optional<HeldCall> blocked;  // the syscall that the sink takes to be in progress
  uint64_t blocked_in = 0;          // a bit for each recording that does so too
  std::unordered_map<uint64_t, PendingOperation> operations;  // by request_digest()
  RecentEvents recent;
  const Recording* timed_by = nullptr;  // the one whose spans are passed on
};

// Passes on one recording's events, with the spliced thread in place of its own.
class Splicer::Recording final : public FanOut {
 public:
  Recording(Splicer& splicer, const TraceContext& its_tracker, uint64_t shift_ns)
      : tracker(its_tracker),
        splicer_(splicer),
        shift_ns_(shift_ns),
        bit_(uint64_t{1} << splicer.recordings_.size() % 64) {
    add(splicer.sink_);
  }

  void on_start(const TraceContext& /*context*/) override { splicer_.started_++; }

  // A new process is announced with its first thread, which tells whether it is new.
  void on_process(const Process& own, uint64_t time_ns) override {
    if (const auto* const process = processes_.find(own)) identify(**process, own, time_ns);
  }

  void on_thread(const Thread& own, const Thread* parent, uint64_t time_ns) override {
    const auto known = splicer_.by_tid_.find(own.tid);
    const bool is_known = known != splicer_.by_tid_.end() && is_same(*known->second, own);
    const std::shared_ptr<SplicedThread> thread = is_known ? known->second : introduce(own, parent);
    held_[own] = {thread, &own, time_ns};
    processes_[*own.process] = thread->process;
    const bool was_held = thread->holders++ != 0;
    if (!is_known) {
      if (thread->process->threads.size() == 1) FanOut::on_process(thread->process->shown, time_ns);
      const SplicedThread* const maker = parent ? spliced(*parent) : nullptr;
      return FanOut::on_thread(thread->shown, maker ? &maker->shown : nullptr, time_ns);
    }
    if (!was_held) splicer_.end_blocked_call(*thread, thread->end.time_ns);
    identify(*thread->process, *own.process, time_ns);
    if (was_held || own.generation == thread->shown.generation) return on_thread_changed(own);
    on_exec({&own, time_ns, own.tid, own.start_ns});  // it did so between the recordings
  }

  void on_thread_changed(const Thread& own) override {
    SplicedThread* const thread = spliced(own);
    if (!thread) return;
    const bool differs = own.comm != thread->shown.comm || !is_same_cgroup(own, thread->shown);
    if (update(*thread, own) && differs) FanOut::on_thread_changed(thread->shown);
  }

  void on_exec(const Exec& exec) override {
    const Thread& own = *exec.thread;
    SplicedThread* const thread = spliced(own);
    if (!thread ||
        (thread->exec_generation && !is_before(*thread->exec_generation, own.generation)))
      return;
    thread->exec_generation = own.generation;
    splicer_.end_unheld_of(*thread->process);  // an exec ends all the other threads
    Exec shown = exec;
    shown.thread = &thread->shown;
    shown.old_tid = thread->shown.tid;
    shown.old_start_ns = thread->shown.start_ns;
    if (shown.old_tid != own.tid) {
      splicer_.unlist(*thread);
      splicer_.free_tid(own.tid);
      splicer_.by_tid_[own.tid] = held_[own].thread;
    }
    update(*thread, own);
    FanOut::on_exec(shown);
  }

  void on_thread_end(const ThreadEnd& end) override {
    const std::shared_ptr<SplicedThread> thread = let_go(end);
    if (end.last_of_process) processes_.erase(*end.thread->process);
    if (!thread || (thread->holders != 0 && !end.superseded)) return;
    splicer_.end(thread);
  }

  void on_blocked(const Call& own) override {
    SplicedThread* const thread = spliced(*own.thread);
    if (!thread) return;
    Call call = own;
    call.thread = &thread->shown;
    if (call.operation != 0) return pass_pending_operation(*thread, call);
    const bool is_told = thread->blocked && thread->blocked->call.number == call.number &&
                         (thread->blocked_in & bit_) == 0;
    if (!is_told) splicer_.end_blocked_call(*thread, call.entry_ns);
    thread->blocked_in |= bit_;
    if (is_told) return;
    thread->blocked.emplace().hold(call);
    FanOut::on_blocked(call);
  }

  void on_call(const Call& own) override {
    first_event_ns_ = std::min(first_event_ns_, own.exit_ns);
    SplicedThread* const thread = spliced(*own.thread);
    if (!thread) return;
    const uint64_t request = request_digest(own);
    if (is_repeat(*thread, event_digest({request, static_cast<uint64_t>(own.result)}),
                  own.entry_seen ? own.entry_ns : just_before(own.entry_ns), own.exit_ns)) {
      if (own.resumed) on_abandoned(*own.thread);
      return;
    }
    Call call = own;
    call.thread = &thread->shown;
    if (call.operation != 0) {
      resume_operation(*thread, call, request);
    } else if (!call.is_fault()) {
      resume_syscall(*thread, call);
    }
    FanOut::on_call(call);
  }

  void on_abandoned(const Thread& own) override {
    SplicedThread* const thread = spliced(own);
    if (!thread || (thread->blocked_in & bit_) == 0) return;
    thread->blocked_in &= ~bit_;
    if (thread->blocked_in != 0) return;
    thread->blocked.reset();
    FanOut::on_abandoned(thread->shown);
  }

  void on_signal(const Signal& own) override {
    SplicedThread* const thread = spliced(*own.thread);
    if (!thread || is_repeat(*thread, own.number, just_before(own.time_ns), own.time_ns)) return;
    Signal signal = own;
    signal.thread = &thread->shown;
    FanOut::on_signal(signal);
  }

  void on_stop(const Thread& own, int signal, uint64_t time_ns) override {
    SplicedThread* const thread = spliced(own);
    if (thread && !is_repeat(*thread, -signal, just_before(time_ns), time_ns))
      FanOut::on_stop(thread->shown, signal, time_ns);
  }

  void on_lost(const Thread* own, uint64_t calls, uint64_t time_ns) override {
    const SplicedThread* const thread = own ? spliced(*own) : nullptr;
    FanOut::on_lost(thread ? &thread->shown : nullptr, calls, time_ns);
  }

  // Each recording's spans account for all of a thread's time, so one at a time has the say.
  void on_other_record(const pfx_header& header, Bytes record) override {
    if (header.type != PFX_RECORD_SPAN) return FanOut::on_other_record(header, record);
    const Thread* const own = tracker.find_thread(header.tid);
    SplicedThread* const thread = own ? spliced(*own) : nullptr;
    if (!thread) return;
    const Bytes lasting = is_lasting_span(record) ? record : Bytes{};
    held_[*own].lasting_span.assign(lasting.begin(), lasting.end());
    if (!thread->timed_by) thread->timed_by = this;
    if (thread->timed_by == this) FanOut::on_other_record(header, record);
  }

  void on_tick(uint64_t time_ns) override { first_event_ns_ = std::min(first_event_ns_, time_ns); }

  void on_finish(const TraceEnd& end) override {
    has_ended = true;
    std::vector<const Thread*> living;
    for (const auto& [key, hold] : held_) living.push_back(hold.own);
    std::ranges::sort(living, {}, &Thread::key);
    std::vector<std::shared_ptr<SplicedThread>> gone;
    for (const Thread* own : living) {
      const auto thread = let_go({.thread = own, .time_ns = end.time_ns, .detached = true});
      if (thread && (!thread->end.detached || splicer_.find_thread(own->tid) != &thread->shown))
        gone.push_back(thread);
    }
    splicer_.end_unheld(std::move(gone));
    if (++splicer_.ended_ == splicer_.recordings_.size()) splicer_.finish();
  }

  const TraceContext& tracker;
  bool has_ended = false;

 private:
  struct Hold {
    std::shared_ptr<SplicedThread> thread;
    const Thread* own = nullptr;
    uint64_t since_ns = 0;
    std::vector<std::byte> lasting_span;
  };

  // An event without an entry is one moment, which the tracers see one after another.
  static uint64_t just_before(uint64_t time_ns) { return time_ns - millisecond_ns; }

  uint64_t start_of(const Thread& own) const {
    return own.start_ns == 0 ? 0 : own.start_ns - shift_ns_;
  }

  bool is_same(const SplicedThread& thread, const Thread& own) const {
    return thread.shown.pid == own.pid &&
           (thread.start_ns == start_of(own) || thread.start_ns == 0 || own.start_ns == 0);
  }

  SplicedThread* spliced(const Thread& own) {
    const Hold* const hold = held_.find(own);
    return hold && !hold->thread->has_ended ? hold->thread.get() : nullptr;
  }

  std::shared_ptr<SplicedThread> introduce(const Thread& own, const Thread* parent) {
    const auto* const own_process = processes_.find(*own.process);
    if (!own_process && own.tid == own.pid && (parent || splicer_.by_tid_.contains(own.tid)))
      splicer_.free_pid(own.pid);
    splicer_.free_tid(own.tid);

    std::shared_ptr<SplicedProcess>& process = splicer_.by_pid_[own.pid];
    if (own_process) process = *own_process;
    if (!process) {
      process = std::make_shared<SplicedProcess>(SplicedProcess{*own.process});
      process->shown.node = &splicer_.node;
    }
    auto thread = splicer_.by_tid_[own.tid] = std::make_shared<SplicedThread>();
    thread->shown = own;
    thread->process = process;
    process->threads[own.key] = thread;
    update(*thread, own);
    return thread;
  }

  void identify(SplicedProcess& process, const Process& own, uint64_t time_ns) {
    const auto earlier = std::pair(process.shown.generation, process.shown.abi);
    process.update(own);
    if (earlier != std::pair(process.shown.generation, process.shown.abi))
      FanOut::on_process(process.shown, time_ns);
  }

  // Returns false if another recording has told of a later exec.
  bool update(SplicedThread& thread, const Thread& own) const {
    thread.process->update(*own.process);
    if (is_before(own.generation, thread.shown.generation)) return false;
    const Thread earlier = std::exchange(thread.shown, own);
    thread.shown.key = earlier.key;
    thread.shown.process = &thread.process->shown;
    thread.shown.node = &splicer_.node;
    // The merge shifts these two by other amounts in each recording, and sinks use them as keys.
    if (is_same_cgroup(own, earlier)) thread.shown.cgroup_id = earlier.cgroup_id;
    if (own.start_ns == 0 || start_of(own) == thread.start_ns) {
      thread.shown.start_ns = earlier.start_ns;
    } else {
      thread.start_ns = start_of(own);
    }
    return true;
  }

  // A recording that was cut has no last span for a call in progress.
  void stop_timing(SplicedThread& thread, std::vector<std::byte> lasting_span, uint64_t time_ns) {
    if (thread.timed_by && thread.timed_by != this) return;
    thread.timed_by = nullptr;
    if (!end_span_at(lasting_span, time_ns)) return;
    make_span_last(lasting_span);
    FanOut::on_other_record(load<pfx_header>(lasting_span), lasting_span);
  }

  // Null if the sink has heard of its end before.
  std::shared_ptr<SplicedThread> let_go(const ThreadEnd& end) {
    const std::optional<Hold> hold = held_.take(*end.thread);
    if (!hold || hold->thread->has_ended) return nullptr;
    SplicedThread& thread = *hold->thread;
    update(thread, *end.thread);
    stop_timing(thread, hold->lasting_span, end.time_ns);
    // A flight recorder introduces its threads as of long before its first call.
    const uint64_t since_ns = std::min(std::max(hold->since_ns, first_event_ns_), end.time_ns);
    thread.recorded.emplace_back(since_ns - shift_ns_, end.time_ns - shift_ns_);
    if (thread.end.detached) thread.end = end;
    thread.blocked_in &= ~bit_;
    if (--thread.holders != 0 && thread.blocked_in == 0 && end.detached)
      splicer_.end_blocked_call(thread, end.time_ns);
    return hold->thread;
  }

  bool is_repeat(SplicedThread& thread, uint64_t digest, uint64_t begin_ns, uint64_t end_ns) const {
    const RecentEvents::Event event{digest, begin_ns - shift_ns_, end_ns - shift_ns_, bit_};
    if (thread.recent.match(event)) return true;
    if (splicer_.started_ - splicer_.ended_ > 1) thread.recent.add(event);
    return false;
  }

  // The sink may have heard of the call's start from another recording.
  void resume_syscall(SplicedThread& thread, Call& call) {
    call.resumed = thread.blocked && (thread.blocked->call.number == call.number ||
                                      (call.resumed && (thread.blocked_in & bit_) != 0));
    if (!call.resumed) return splicer_.end_blocked_call(thread, call.entry_ns);
    if (!call.entry_seen) {
      call.entry_ns = std::min(call.entry_ns, thread.blocked->call.entry_ns);
      call.entry_seen = thread.blocked->call.entry_seen;
    }
    thread.blocked.reset();
    thread.blocked_in = 0;
  }

  void pass_pending_operation(SplicedThread& thread, Call& call) {
    const SplicedThread::PendingOperation own{call.operation, this};
    const auto& pending = thread.operations.try_emplace(request_digest(call), own).first->second;
    if (pending.told_by != this) {
      if (!pending.told_by->has_ended) return;
      call.operation = pending.id;
    }
    FanOut::on_blocked(call);
  }

  void resume_operation(SplicedThread& thread, Call& call, uint64_t request) const {
    const auto pending = thread.operations.find(request);
    if (pending == thread.operations.end()) return;
    if (pending->second.told_by != this) call.operation = pending->second.id;
    if (!call.has_more && call.operation == pending->second.id) thread.operations.erase(pending);
  }

  Splicer& splicer_;
  const uint64_t shift_ns_;
  const uint64_t bit_;
  uint64_t first_event_ns_ = UINT64_MAX;
  PerThread<Hold> held_;
  PerProcess<std::shared_ptr<SplicedProcess>> processes_;
};

Splicer::Splicer(FleetNode first, EventSink& sink) : node(std::move(first)), sink_(sink) {
  node.context = this;
}

Splicer::~Splicer() = default;

EventSink& Splicer::add_recording(const TraceContext& tracker, uint64_t shift_ns) {
  return *recordings_.emplace_back(std::make_unique<Recording>(*this, tracker, shift_ns));
}

// No recording has its result. It is passed on all the same, so that its wait until then counts.
void Splicer::end_blocked_call(SplicedThread& thread, uint64_t time_ns) {
  if (!thread.blocked) return;
  Call& call = thread.blocked->call;
  call.state = CallState::unavailable;
  call.resumed = true;
  call.exit_ns = std::max(call.exit_ns, time_ns);
  sink_.on_call(call);
  thread.blocked.reset();
  thread.blocked_in = 0;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it erases the other owners
void Splicer::end(std::shared_ptr<SplicedThread> thread) {
  if (std::exchange(thread->has_ended, true)) return;
  SplicedProcess& process = *thread->process;
  ThreadEnd& end = thread->end;
  if (end.last_of_process && !end.detached) end_unheld_of(process);
  process.threads.erase(thread->shown.key);
  end.thread = &thread->shown;
  end.last_of_process = process.threads.empty();
  unrecorded_ns_ = std::max(unrecorded_ns_, time_between(thread->recorded));
  sink_.on_thread_end(end);

  unlist(*thread);
  const auto listed = by_pid_.find(process.shown.pid);
  if (end.last_of_process && listed != by_pid_.end() && listed->second == thread->process)
    by_pid_.erase(listed);
}

// They end in the order in which they were last seen, and a leader after its other threads.
void Splicer::end_unheld(std::vector<std::shared_ptr<SplicedThread>> threads) {
  std::erase_if(threads, [](const auto& thread) { return thread->holders != 0; });
  std::ranges::sort(threads, {}, [](const auto& thread) {
    const Thread& shown = thread->shown;
    return std::tuple(thread->end.time_ns, shown.tid == shown.pid, shown.key);
  });
  for (const auto& thread : threads) end(thread);
}

void Splicer::end_unheld_of(const SplicedProcess& process) {
  std::vector<std::shared_ptr<SplicedThread>> threads;
  threads.reserve(process.threads.size());
  for (const auto& [key, thread] : process.threads) threads.push_back(thread.lock());
  end_unheld(std::move(threads));
}

void Splicer::unlist(const SplicedThread& thread) {
  if (find_thread(thread.shown.tid) == &thread.shown) by_tid_.erase(thread.shown.tid);
}

// These two are for an id that has gone to another. Its old owner ends once no recording has it.
void Splicer::free_tid(uint32_t tid) {
  if (const auto old = by_tid_.extract(tid)) end_unheld({old.mapped()});
}

void Splicer::free_pid(uint32_t pid) {
  if (const auto old = by_pid_.extract(pid)) end_unheld_of(*old.mapped());
}

void Splicer::finish() {
  has_finished_ = true;
  std::vector<std::shared_ptr<SplicedThread>> threads;
  threads.reserve(by_tid_.size());
  for (const auto& [tid, thread] : by_tid_) threads.push_back(thread);
  end_unheld(std::move(threads));
}

// Only the trackers know the threads that a replay leaves out.
const Thread* Splicer::find_thread(uint32_t tid) const {
  if (const auto found = by_tid_.find(tid); found != by_tid_.end()) return &found->second->shown;
  for (const auto& recording : recordings_) {
    if (const Thread* const own = recording->tracker.find_thread(tid)) return own;
  }
  return nullptr;
}

const Thread* Splicer::find_thread_seen_by(const Thread& viewer, uint32_t id) const {
  for (const auto& recording : recordings_) {
    if (const Thread* const own = recording->tracker.find_thread_seen_by(viewer, id))
      return find_thread(own->tid);
  }
  return nullptr;
}

}  // namespace pfx
