#pragma once

#include <array>
#include <optional>
#include <vector>

#include "pfx/events/events.hpp"
#include "pfx/process/part_store.hpp"

namespace pfx {

// Turns one thread's call and signal records into events, in the order that strace would see them.
//
// Records do not always pair: most calls have no ENTRY, and an ENTRY from the sweep can arrive
// after its call has ended. Sequence numbers tell which is which.
class CallPairer {
 public:
  CallPairer(const Thread& thread, EventSink& sink, PartStore& store)
      : thread_(thread), sink_(sink), parts_(store), swept_parts_(store), fault_parts_(store) {}

  // Takes CALL, ENTRY, PART and REJECTED records.
  void on_call_record(Bytes record, Abi abi);
  // Takes a page fault's CALL and PART records, which leave the call in progress as it is.
  void on_fault_record(Bytes record, Abi abi);
  void on_signal(Bytes record);
  // Another thread of the process has taken this signal, which stops them all.
  void on_group_stop(const pfx_signal& signal);
  // `lost` is the thread's total so far.
  void note_losses(uint32_t lost, uint64_t time_ns);
  // Nothing more will come for the call in progress.
  void close();

  bool holds_signals() const { return !held_signals_.empty() || held_stop_; }
  // Reports the signals that have waited too long for their call to end. UINT64_MAX reports all.
  void release_overdue_signals(uint64_t now_ns);
  uint64_t reported_losses() const { return reported_losses_; }

 private:
  struct HeldSignal : pfx_signal {
    std::vector<std::byte> items;
  };

  // What tells one call from another.
  struct Registers {
    uint32_t number, subcall;
    std::array<uint64_t, 6> args;
  };

  bool has_ended(uint32_t sequence) const;
  bool is_another_than_noticed(const pfx_call& wire) const;
  void move_to(uint32_t sequence);
  void report_entry(Call& call, Bytes items);
  void report(const pfx_signal& signal, Bytes items = {});
  void release_stop();

  const Thread& thread_;
  EventSink& sink_;
  bool started_ = false;
  uint32_t sequence_ = 0;  // of the latest call heard of
  bool ended_ = false;
  bool blocked_ = false;
  uint64_t blocked_since_ns_ = 0;
  std::optional<Registers> noticed_;  // of the blocked call, if no hook saw its entry
  uint32_t lost_ = 0;
  uint64_t reported_losses_ = 0;
  Parts parts_;
  Parts swept_parts_;
  Parts fault_parts_;
  uint32_t fault_sequence_ = 0;
  std::vector<HeldSignal> held_signals_;  // sent during a call that has yet to end
  std::optional<pfx_signal> held_stop_;   // waits for the call that it may interrupt
};

}  // namespace pfx
