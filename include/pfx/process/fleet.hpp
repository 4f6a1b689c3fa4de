#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "pfx/events/events.hpp"
#include "pfx/process/tracker.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {

// Turns the records of several nodes into the events of one trace. Each node has a tracker of its
// own, so equal ids stay apart, and the sink sees one start and one finish. A node's threads are
// detached when it ends, or its blocked calls would seem to wait for as long as the others run on.
//
// As a context it answers for the node whose event is being handled. Code that runs at a tick
// asks a thread's own node instead.
class Fleet final : public TraceContext {
 public:
  explicit Fleet(EventSink& sink);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet() override;

  // Returns the node's tracker, to be set up before its first record. `own_sink`, which may be
  // null, sees this node alone, as if it were the whole trace.
  Tracker& add_node(const std::string& name, EventSink* own_sink);
  RecordSink& records_of_newest();
  // Call it after the last record.
  void finish();
  // The losses of all the nodes. Known after finish().
  const TraceEnd& end() const { return end_; }

  const Thread* find_thread(uint32_t tid) const override;
  const Thread* find_thread_seen_by(const Thread& viewer, uint32_t inner_tid) const override;

 private:
  class Member;

  EventSink& sink_;
  std::vector<std::unique_ptr<Member>> members_;
  Member* current_ = nullptr;
  bool started_ = false;
  uint64_t ticked_ns_ = 0;
  TraceEnd end_;
};

}  // namespace pfx
