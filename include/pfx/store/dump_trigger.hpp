#pragma once

#include <optional>

#include "pfx/events/calls_in_progress.hpp"
#include "pfx/store/config.hpp"
#include "pfx/store/flight_recorder.hpp"

namespace pfx::store {

// --dump-on: has a flight recorder write a numbered snapshot when a call matches. As a sink it must
// be given just the matches.
//
// `next` leads to both the recorder and the tracker. It gets one record at a time, so that no burst
// of calls can push a match out of the window before it is noticed. Only one snapshot is due at a
// time; the matches that come meanwhile are written with it.
class DumpTrigger final : public RecordSink, public EventSink {
 public:
  static constexpr unsigned most_snapshots = 16;

  DumpTrigger(const Config& config, uint64_t delay_ns, FlightRecorder& recorder, RecordSink& next)
      : config_(config), delay_ns_(delay_ns), recorder_(recorder), next_(next) {}

  void on_records(Bytes records) override;
  void on_blocked(const Call& call) override;
  void on_call(const Call& call) override;
  void on_abandoned(const Thread& thread) override { matched_.erase(syscall_of(thread)); }
  void on_thread_end(const ThreadEnd& end) override { matched_.erase_all_of(*end.thread); }
  // After the last record.
  void finish();

 private:
  struct DueSnapshot {
    std::string cause;
    uint64_t last_call_ns;  // it holds the calls that began by this time
    uint64_t write_ns;
    uint64_t bytes_since_match = 0;
  };

  void on_match(const Call& call);
  void write_due_snapshot();

  const Config& config_;
  uint64_t delay_ns_;
  FlightRecorder& recorder_;
  RecordSink& next_;
  std::optional<DueSnapshot> due_;
  CallsInProgress<bool> matched_;
  unsigned snapshots_ = 0;
  uint64_t joined_matches_ = 0;
  uint64_t matches_past_limit_ = 0;
};

}  // namespace pfx::store
