#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "pfx/events/events.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {

// Turns the records of several nodes into the events of one trace. Each node has a tracker of its
// own, so equal ids stay apart, and the sink sees one start and one finish.
//
// As a context it answers for the node whose event is being handled. Code that runs at a tick or at
// the finish asks a thread's own node instead.
class Fleet final : public TraceContext {
 public:
  Fleet(const std::vector<std::string>& node_names, EventSink& sink);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet() override;

  RecordSink& records_of(size_t node);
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
  const TraceContext* current_ = nullptr;
  size_t unfinished_ = 0;
  bool started_ = false;
  bool finishing_ = false;
  uint64_t ticked_ns_ = 0;
  TraceEnd end_;
};

}  // namespace pfx
