#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "pfx/decode/decoder.hpp"
#include "pfx/events/operation.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/filter/expression_matcher.hpp"
#include "pfx/filter/filter.hpp"

namespace pfx {

// Passes on the events that the filters select, up to --syscall-limit. The kernel has applied most
// filters already to a live trace, but not to a replay.
//
// A blocked call or pending operation is held back for as long as its outcome could still reject
// it.
class EventFilter final : public EventSink {
 public:
  // A `syscall_limit` of 0 is no limit.
  EventFilter(Filter filter, uint64_t syscall_limit, EventSink& next);

  // From then on only ticks and the finish pass. May be called from any thread.
  bool limit_reached() const { return limit_reached_.load(std::memory_order_relaxed); }

  // Calls that were left out because too little of them was captured to tell.
  uint64_t undecided_calls() const { return undecided_calls_; }

  void on_start(const TraceContext& context) override;
  void on_process(const Process& process, uint64_t time_ns) override;
  void on_thread(const Thread& thread, ThreadOrigin origin, const Thread* parent,
                 uint64_t time_ns) override;
  void on_exec(const Exec& exec) override;
  void on_thread_end(const ThreadEnd& end) override;
  void on_blocked(const Call& call) override;
  void on_call(const Call& call) override;
  void on_pending(const Call& call, bool is_last) override;
  void on_abandoned(const Thread& thread) override;
  void on_signal(const Signal& signal) override;
  void on_stop(const Thread& thread, int signal, uint64_t time_ns) override;
  void on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) override;
  void on_summary_row(const pfx_summary_row& row, Abi abi) override;
  void on_rows_collected() override { next_.on_rows_collected(); }
  void on_code_record(const pfx_header& header, Bytes record) override;
  void on_waiter_record(const pfx_header& header, Bytes record) override {
    next_.on_waiter_record(header, record);
  }
  void on_tick(uint64_t time_ns) override;
  void on_finish(const TraceEnd& end) override;

 private:
  struct Blocked {
    bool shown = false;
    Call call;  // these two are kept only while it is held back
    ItemBuffer items;
  };

  Truth selects(const Call& call);
  Truth matches_expressions(const Call& call);
  // Notes when time alone could next release a call that is held back.
  void plan_release(const Call& call, uint64_t now_ns);
  std::vector<Blocked*> held_back();
  // `is_final` says that the call will get no result.
  void show(Blocked& blocked, uint64_t now_ns, bool is_final);
  // Forgets the thread's blocked call, first showing it if `wanted`. Returns whether it was shown.
  bool settle(const Thread& thread, bool wanted);
  void release_operations(uint64_t now_ns);

  Filter filter_;
  uint64_t syscall_limit_;
  EventSink& next_;
  std::optional<Decoder> decoder_;            // only for a condition on arguments
  std::optional<ExpressionMatcher> matcher_;  // only for --where
  PerThread<Blocked> blocked_;                // those that selects() has not rejected
  std::map<OperationKey, Blocked> held_operations_;
  uint64_t calls_ = 0;
  uint64_t undecided_calls_ = 0;
  uint64_t now_ns_ = 0;
  uint64_t next_release_ns_ = UINT64_MAX;
  std::atomic<bool> limit_reached_ = false;
};

}  // namespace pfx
