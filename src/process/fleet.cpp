#include "pfx/process/fleet.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/events/fan_out.hpp"
#include "pfx/process/container_record.hpp"
#include "pfx/process/tracker.hpp"

namespace pfx {

// One node. It passes its tracker's events on, except those that concern the whole trace.
class Fleet::Member final : public RecordSink, public FanOut {
 public:
  Member(Fleet& fleet, uint32_t index, const std::string& name)
      : fleet_(fleet),
        node_{.index = index, .name = name, .label = printable(name), .context = &tracker_} {
    add(fleet.sink_);
    tracker_.set_node(node_);
  }

  FleetNode& node() { return node_; }

  void on_records(Bytes records) override {
    for_each_record(records, [&](const pfx_header& header, Bytes record) {
      if (header.type == PFX_RECORD_CONTAINER) learn_container(fleet_, record);
      if (header.type == PFX_RECORD_INTERFACE) learn_interface(record);
    });
    take_turn();
    tracker_.on_records(records);
  }

  void finish() {
    take_turn();
    tracker_.finish();
  }

  void on_start(const TraceContext& context) override {
    fleet_.host = context.host;
    if (std::exchange(fleet_.started_, true)) return;
    fleet_.start = context.start;
    fleet_.start.header.flags = PFX_START_FOLLOWS | PFX_START_OPEN_ENDED;
    fleet_.start.header.pid = 0;
    fleet_.sink_.on_start(fleet_);
  }

  void on_thread(const Thread& thread, ThreadOrigin origin, const Thread* parent,
                 uint64_t time_ns) override {
    threads_[thread.key] = &thread;
    FanOut::on_thread(thread, origin, parent, time_ns);
  }

  void on_thread_end(const ThreadEnd& end) override {
    threads_.erase(end.thread->key);
    FanOut::on_thread_end(end);
  }

  void on_tick(uint64_t time_ns) override {
    if (time_ns <= fleet_.ticked_ns_) return;
    fleet_.ticked_ns_ = time_ns;
    FanOut::on_tick(time_ns);
  }

  void on_finish(const TraceEnd& end) override {
    TraceEnd& all = fleet_.end_;
    all.time_ns = std::max(all.time_ns, end.time_ns);
    all.lost_calls += end.lost_calls;
    all.lost_events += end.lost_events;
    all.loss_inexact |= end.loss_inexact;
    if (--fleet_.unfinished_ != 0 && !fleet_.finishing_) detach_threads(end.time_ns);
  }

 private:
  void learn_interface(Bytes record) {
    ++fleet_.revision;
    fleet_.interfaces[node_.key_of(load<pfx_name>(record).key)] =
        until_nul(record.subspan(std::min(record.size(), sizeof(pfx_name))));
  }

  void take_turn() {
    fleet_.current_ = &tracker_;
    if (tracker_.start.host_machine != 0) fleet_.host = tracker_.host;
  }

  // Otherwise this node's blocked calls would seem to wait for as long as the other nodes run on.
  void detach_threads(uint64_t time_ns) {
    std::map<ProcessKey, size_t> remaining;
    for (const auto& [key, thread] : threads_) remaining[thread->process->key]++;
    for (const auto& [key, thread] : threads_) {
      FanOut::on_thread_end({.thread = thread,
                             .time_ns = time_ns,
                             .detached = true,
                             .last_of_process = --remaining[thread->process->key] == 0});
    }
  }

  Fleet& fleet_;
  Tracker tracker_{*this};
  FleetNode node_;
  std::map<ThreadKey, const Thread*> threads_;
};

Fleet::Fleet(const std::vector<std::string>& node_names, EventSink& sink)
    : sink_(sink), unfinished_(node_names.size()) {
  size_t width = 0;
  for (const std::string& name : node_names) {
    const auto index = static_cast<uint32_t>(members_.size());
    members_.push_back(std::make_unique<Member>(*this, index, name));
    width = std::max(width, members_.back()->node().label.size());
  }
  for (const auto& member : members_) member->node().label.resize(width + 1, ' ');
}

Fleet::~Fleet() = default;

RecordSink& Fleet::records_of(size_t node) { return *members_[node]; }

void Fleet::finish() {
  finishing_ = true;
  for (const auto& member : members_) member->finish();
  if (started_) sink_.on_finish(end_);
}

const Thread* Fleet::find_thread(uint32_t tid) const {
  return current_ && !finishing_ ? current_->find_thread(tid) : nullptr;
}

const Thread* Fleet::find_thread_seen_by(const Thread& viewer, uint32_t inner_tid) const {
  return viewer.node ? viewer.node->context->find_thread_seen_by(viewer, inner_tid) : nullptr;
}

}  // namespace pfx
