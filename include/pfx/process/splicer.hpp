#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "pfx/events/events.hpp"

namespace pfx {

// Turns the events of several recordings of one machine into those of one node.
//
// Each recording has a tracker, and so its own Thread for each thread. The sink is shown a copy,
// which lasts from the first recording that has the thread to the last. A thread that outlives its
// recording is not detached until all have ended, since a later one may go on with it. Where
// recordings overlap, an event that several hold is passed on once.
class Splicer final : public TraceContext {
 public:
  Splicer(FleetNode first, EventSink& sink);
  Splicer(const Splicer&) = delete;
  Splicer& operator=(const Splicer&) = delete;
  ~Splicer() override;

  // Returns the sink for its events. `shift_ns` has been added to all their times.
  EventSink& add_recording(const TraceContext& tracker, uint64_t shift_ns);
  // Detaches the threads that are left. The end of the last recording does so too.
  void finish();
  bool has_finished() const { return has_finished_; }
  // The most time that a thread, among those that have ended, spent between recordings.
  uint64_t unrecorded_ns() const { return unrecorded_ns_; }

  const Thread* find_thread(uint32_t tid) const override;
  const Thread* find_thread_seen_by(const Thread& viewer, uint32_t id) const override;

  FleetNode node;

 private:
  class Recording;
  struct SplicedProcess;
  struct SplicedThread;

  void end_blocked_call(SplicedThread& thread, uint64_t time_ns);
  void end(std::shared_ptr<SplicedThread> thread);
  void end_unheld(std::vector<std::shared_ptr<SplicedThread>> threads);
  void end_unheld_of(const SplicedProcess& process);
  void unlist(const SplicedThread& thread);
  void free_tid(uint32_t tid);
  void free_pid(uint32_t pid);

  EventSink& sink_;
  std::vector<std::unique_ptr<Recording>> recordings_;
  std::unordered_map<uint32_t, std::shared_ptr<SplicedThread>> by_tid_;
  std::unordered_map<uint32_t, std::shared_ptr<SplicedProcess>> by_pid_;
  size_t started_ = 0;  // of the recordings
  size_t ended_ = 0;
  bool has_finished_ = false;
  uint64_t unrecorded_ns_ = 0;
};

}  // namespace pfx
