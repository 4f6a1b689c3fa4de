#pragma once

#include <atomic>
#include <vector>

#include "pfx/events/calls_in_progress.hpp"
#include "pfx/events/fan_out.hpp"
#include "pfx/filter/filter.hpp"

namespace pfx {

// Passes on the events that the conditions select, up to --syscall-limit. The kernel has applied
// most of them already to a live trace, but not to a replay.
//
// A call in progress is held back for as long as its end could still reject it.
class EventFilter final : public FanOut {
 public:
  // A `syscall_limit` of 0 is no limit.
  explicit EventFilter(Filter filter, uint64_t syscall_limit = 0);
  EventFilter(const EventFilter&) = delete;
  EventFilter& operator=(const EventFilter&) = delete;

  // From then on only ticks, records and the finish pass. May be called from any thread.
  bool limit_reached() const { return limit_reached_.load(std::memory_order_relaxed); }

  bool passes_signal(int number) const;
  // Once the trace has ended: its gaps, with those that filtering made.
  const TraceEnd& end() const { return end_; }

  void on_start(const TraceContext& context) override;
  void on_exec(const Exec& exec) override;
  void on_thread_end(const ThreadEnd& end) override;
  void on_blocked(const Call& call) override;
  void on_call(const Call& call) override;
  void on_abandoned(const Thread& thread) override;
  void on_signal(const Signal& signal) override;
  void on_stop(const Thread& thread, int signal, uint64_t time_ns) override;
  void on_summary_row(const pfx_summary_row& row, Abi abi) override;
  void on_other_record(const pfx_header& header, Bytes record) override;
  void on_tick(uint64_t time_ns) override;
  void on_finish(const TraceEnd& end) override;

 private:
  struct InProgress : HeldCall {
    bool is_shown = false;  // if so, the call is not held
  };

  Verdict test(const Call& call);
  // Notes when time alone could next release a call that is held back.
  void plan_release(const Call& call);
  // Shows a call that is held back if it passes in this state, now.
  void release(InProgress& held, CallState state);
  std::vector<InProgress*> held_back();
  // Forgets the thread's syscall, which ends in this state. Returns whether it has been shown.
  bool settle(const Thread& thread, CallState state);

  Filter filter_;
  std::vector<Condition*> conditions_;  // those of filter_ that do not pass everything
  uint64_t syscall_limit_;
  FanOut after_limit_;  // takes over the sinks
  CallsInProgress<InProgress> in_progress_;
  uint64_t calls_ = 0;
  TraceEnd end_;
  uint64_t now_ns_ = 0;
  uint64_t next_release_ns_ = UINT64_MAX;
  std::atomic<bool> limit_reached_ = false;
};

}  // namespace pfx
