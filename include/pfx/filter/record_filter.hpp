#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "pfx/filter/event_filter.hpp"
#include "pfx/filter/surplus.hpp"
#include "pfx/process/tracker.hpp"

namespace pfx {

// Keeps the calls that a filter rejects out of a recording, with all their data.
//
// A call can be judged only once its records have been joined, and often only by its end. So it
// follows the stream as a replay would, and holds each call's records until that shows the call.
// Where a rejected call matters to what is shown, as when it ends a blocked line, a REJECTED record
// without number, arguments or result stands in for it.
class RecordFilter final : public RecordSink, private EventSink {
 public:
  // A `syscall_limit` of 0 is no limit.
  RecordFilter(const Filter& filter, uint64_t syscall_limit, RecordSink& next,
               std::optional<Surplus> surplus = {});

  void on_records(Bytes records) override;

 private:
  struct Held {
    uint32_t sequence = 0;
    std::vector<std::byte> records;
    bool lacks_items = false;  // they found no room
  };

  void on_thread_end(const ThreadEnd& end) override;
  void on_blocked(const Call& call) override { pass(call, false); }
  void on_call(const Call& call) override { pass(call, true); }
  void on_abandoned(const Thread& /*thread*/) override { has_shown_more_ = true; }
  void on_signal(const Signal& /*signal*/) override { has_shown_more_ = true; }
  void on_stop(const Thread& /*thread*/, int /*signal*/, uint64_t /*time_ns*/) override {
    has_shown_more_ = true;
  }
  void on_lost(const Thread* /*thread*/, uint64_t /*calls*/, uint64_t /*time_ns*/) override {
    has_shown_more_ = true;
  }

  void pass_other(const pfx_header& header, Bytes record);
  void pass(const Call& call, bool has_ended);
  bool is_current(const Call& call, bool has_ended) const;
  void write(Bytes record, const Call& call, bool is_cut_short);
  void hold_syscall(const pfx_header& header, Bytes record);
  void hold_fault(const pfx_header& header, Bytes record);
  void hold_operation(const pfx_header& header, Bytes record);
  void hold(Held& held, Bytes record);
  void empty(Held& held);

  RecordSink& next_;
  std::optional<Surplus> surplus_;
  Tracker tracker_;
  EventFilter filter_;
  PerThread<Held> syscalls_;
  PerThread<Held> faults_;
  std::unordered_map<uint32_t, Held> operations_;  // by request
  size_t held_bytes_ = 0;
  uint64_t stored_lost_operations_ = 0;
  Bytes current_;  // the record that the tracker is taking
  bool has_passed_current_ = false;
  bool has_shown_more_ = false;  // it has let a signal, a loss or the end of a blocked line through
  std::vector<std::byte> items_;
  std::vector<std::byte> written_;
};

}  // namespace pfx
