#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pfx/process/node_origin.hpp"
#include "pfx/process/splicer.hpp"
#include "pfx/process/tracker.hpp"

namespace pfx {

// Turns the events of several nodes into those of one trace. Each node has a tracker of its own, so
// equal ids stay apart, and the sink sees one start and one finish. A node's threads are detached
// when it ends, or its blocked calls would seem to wait for as long as the others run on.
// Nodes of one name and origin are recordings of one machine, and a Splicer makes one of them.
//
// As a context it answers for the node whose event is being handled. Code that runs at a tick
// asks a thread's own node instead.
class Fleet final : public TraceContext {
 public:
  explicit Fleet(EventSink& sink);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet() override;

  // The node's events come from `events`, which is `tracker` or a stage behind it. Its records must
  // go to the result, which passes them to `tracker`.
  RecordSink& add_node(const std::string& name, const NodeOrigin& origin, Tracker& tracker,
                       FanOut& events);
  // Call it after the last record.
  void finish();
  // After that: the most time that a thread spent between two recordings of its machine.
  uint64_t unrecorded_ns() const;
  // The recordings that came when it was too late to splice them to an earlier one.
  size_t unspliced() const { return unspliced_; }

  const Thread* find_thread(uint32_t tid) const override;
  const Thread* find_thread_seen_by(const Thread& viewer, uint32_t id) const override;

 private:
  class Member;

  void splice(Member& earlier, Member& later);

  EventSink& sink_;
  std::vector<std::unique_ptr<Member>> members_;
  std::vector<std::unique_ptr<Splicer>> splicers_;
  size_t unspliced_ = 0;
  Member* current_ = nullptr;
  bool started_ = false;
  uint64_t ticked_ns_ = 0;
  TraceEnd end_;
};

}  // namespace pfx
