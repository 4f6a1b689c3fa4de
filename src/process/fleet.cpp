#include "pfx/process/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/process/definitions.hpp"

namespace pfx {

// One node. It passes the node's events on, except those that concern the whole trace.
class Fleet::Member final : public RecordSink, public FanOut {
 public:
  Member(Fleet& fleet, uint32_t index, const std::string& name, NodeOrigin its_origin,
         Tracker& its_tracker)
      : tracker(its_tracker),
        origin(std::move(its_origin)),
        node{.index = index, .name = name, .label = printable(name), .context = &tracker},
        fleet_(fleet) {
    add(fleet.sink_);
    tracker.set_node(node);
  }

  void splice_with(Splicer& chosen) {
    splicer = &chosen;
    recording_ = &chosen.add_recording(tracker, origin.shift_ns);
    take_sinks();
    add(*recording_);
  }
  bool has_started() const { return tracker.start.host_machine != 0; }

  void on_records(Bytes records) override {
    take_turn();
    tracker.on_records(records);
    detach_if_ended();
  }
  void finish() {
    take_turn();
    tracker.finish();
    detach_if_ended();
  }

  void on_start(const TraceContext& context) override {
    fleet_.host = context.host;
    if (recording_) recording_->on_start(context);
    if (std::exchange(fleet_.started_, true)) return;
    fleet_.start = context.start;
    fleet_.start.header.flags = PFX_START_FOLLOWS | PFX_START_OPEN_ENDED;
    fleet_.start.header.pid = 0;
    fleet_.sink_.on_start(fleet_);
  }
  void on_other_record(const pfx_header& header, Bytes record) override {
    learn_definition(fleet_, header, record, splicer ? &splicer->node : &node);
    FanOut::on_other_record(header, record);
  }
  void on_tick(uint64_t time_ns) override {
    if (recording_) recording_->on_tick(time_ns);
    if (time_ns <= fleet_.ticked_ns_) return;
    fleet_.ticked_ns_ = time_ns;
    fleet_.sink_.on_tick(time_ns);
  }
  void on_finish(const TraceEnd& end) override {
    fleet_.end_.add(end);
    end_ns_ = end.time_ns;
    if (recording_) recording_->on_finish(end);
    if (const uint64_t lost = end[Gap::lost_calls])
      notify(fmt::format("{} lost {} calls", printable(node.name), lost));
  }

  Tracker& tracker;
  const NodeOrigin origin;
  FleetNode node;
  Splicer* splicer = nullptr;

 private:
  void take_turn() {
    if (Member* const last = std::exchange(fleet_.current_, this); last != this) {
      if (last) last->clock_changes_ = std::move(fleet_.clock_changes);
      fleet_.clock_changes = std::move(clock_changes_);
    }
    if (has_started()) fleet_.host = tracker.host;
  }
  void detach_if_ended() {
    if (end_ns_) tracker.threads().detach_all(*end_ns_);
  }

  Fleet& fleet_;
  EventSink* recording_ = nullptr;  // its place in the splicer
  std::optional<uint64_t> end_ns_;
  std::vector<pfx_clock> clock_changes_;  // the fleet holds them during this node's turn
};

Fleet::Fleet(EventSink& sink) : sink_(sink) {}
Fleet::~Fleet() = default;

RecordSink& Fleet::add_node(const std::string& name, const NodeOrigin& origin, Tracker& tracker,
                            FanOut& events) {
  const auto index = static_cast<uint32_t>(members_.size());
  auto added = std::make_unique<Member>(*this, index, name, origin, tracker);
  const auto earlier = std::find_if(members_.rbegin(), members_.rend(), [&](const auto& member) {
    return member->node.name == name && member->origin.is_same_as(origin);
  });
  if (earlier != members_.rend()) splice(**earlier, *added);
  events.add(*members_.emplace_back(std::move(added)));
  const size_t width = std::max(printable(name).size() + 1, members_.front()->node.label.size());
  for (const auto& member : members_) member->node.label.resize(width, ' ');
  for (const auto& splicer : splicers_) splicer->node.label.resize(width, ' ');
  return *members_.back();
}

void Fleet::splice(Member& earlier, Member& later) {
  if (earlier.splicer ? earlier.splicer->has_finished() : earlier.has_started()) {
    unspliced_++;
    return;
  }
  if (!earlier.splicer)
    earlier.splice_with(*splicers_.emplace_back(std::make_unique<Splicer>(earlier.node, sink_)));
  later.splice_with(*earlier.splicer);
}

void Fleet::finish() {
  for (const auto& member : members_) member->finish();
  for (const auto& splicer : splicers_) splicer->finish();
  if (started_) sink_.on_finish(end_);
}

uint64_t Fleet::unrecorded_ns() const {
  uint64_t most_ns = 0;
  for (const auto& splicer : splicers_) most_ns = std::max(most_ns, splicer->unrecorded_ns());
  return most_ns;
}

const Thread* Fleet::find_thread(uint32_t tid) const {
  if (!current_) return nullptr;
  return current_->splicer ? current_->splicer->find_thread(tid)
                           : current_->tracker.find_thread(tid);
}

const Thread* Fleet::find_thread_seen_by(const Thread& viewer, uint32_t id) const {
  return viewer.node ? viewer.node->context->find_thread_seen_by(viewer, id) : nullptr;
}

}  // namespace pfx
