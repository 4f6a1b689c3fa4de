#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "pfx/filter/event_filter.hpp"
#include "pfx/process/tracker.hpp"
#include "pfx/session/config.hpp"
#include "pfx/store/flight_recorder.hpp"

namespace pfx {

// A flight recorder that also writes a numbered snapshot when a call matches --dump-on.
//
// It follows the stream with a tracker of its own, one record at a time, so that no burst of calls
// can push a match out of the window before it is noticed. Only one snapshot is due at a time; the
// matches that come meanwhile are written with it.
class DumpingRecorder final : public store::Recorder, private EventSink {
 public:
  static constexpr unsigned most_snapshots = 16;

  DumpingRecorder(const Config& config, std::unique_ptr<store::FlightRecorder> recorder);

  void on_records(Bytes records) override;
  void request_snapshot() override { recorder_->request_snapshot(); }
  void finish() override;

 private:
  struct DueSnapshot {
    std::string cause;
    uint64_t last_call_ns;  // it holds the calls that began by this time
    uint64_t write_ns;
    uint64_t bytes_since_match = 0;
  };

  void on_blocked(const Call& call) override { on_match(call); }
  void on_pending(const Call& call, bool is_last) override;
  void on_call(const Call& call) override;
  void on_match(const Call& call);
  void write_snapshot(const DueSnapshot& due);

  std::unique_ptr<store::FlightRecorder> recorder_;
  std::string path_;
  uint64_t window_bytes_;
  uint64_t delay_ns_;
  EventFilter filter_;
  Tracker tracker_;
  std::optional<DueSnapshot> due_;
  std::set<uint64_t> matched_operations_;  // those that matched while pending, and still are
  unsigned snapshots_ = 0;
  uint64_t joined_matches_ = 0;
  uint64_t matches_past_limit_ = 0;
};

}  // namespace pfx
