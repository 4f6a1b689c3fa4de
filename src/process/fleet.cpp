#include "pfx/process/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/events/fan_out.hpp"
#include "pfx/process/container_record.hpp"

namespace pfx {

// One node. It passes its tracker's events on, except those that concern the whole trace.
class Fleet::Member final : public RecordSink, public FanOut {
 public:
  Member(Fleet& fleet, uint32_t index, const std::string& name, EventSink* own_sink)
      : fleet_(fleet),
        own_sink_(own_sink),
        node_{.index = index, .name = name, .label = printable(name), .context = &tracker_} {
    add(fleet.sink_);
    if (own_sink) add(*own_sink);
    tracker_.set_node(node_);
  }

  FleetNode& node() { return node_; }
  Tracker& tracker() { return tracker_; }

  void on_records(Bytes records) override {
    take_turn();
    for_each_record(records, [&](const pfx_header& header, Bytes record) {
      if (header.type == PFX_RECORD_CLOCK) learn_clock(load<pfx_clock>(record));
      if (header.type == PFX_RECORD_CONTAINER) learn_container(fleet_, record);
      if (header.type == PFX_RECORD_INTERFACE) learn_interface(record);
    });
    tracker_.on_records(records);
  }

  void finish() {
    take_turn();
    tracker_.finish();
  }

  void on_start(const TraceContext& context) override {
    fleet_.host = context.host;
    if (own_sink_) own_sink_->on_start(context);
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
    all.skipped_events += end.skipped_events;
    all.lacked_perf_events |= end.lacked_perf_events;
    all.hid_operations |= end.hid_operations;
    all.calls_cut_short += end.calls_cut_short;
    if (end.lost_calls != 0) {
      notify(fmt::format("{} lost {} calls", printable(node_.name), end.lost_calls));
    }
    if (own_sink_) own_sink_->on_finish(end);
    detach_threads(end.time_ns);
  }

 private:
  void learn_clock(const pfx_clock& change) {
    constexpr size_t most_changes = 1024;
    std::vector<pfx_clock>& changes = fleet_.clock_changes;
    if (changes.size() == most_changes) changes.erase(changes.begin());
    changes.push_back(change);
  }

  void learn_interface(Bytes record) {
    ++fleet_.revision;
    make_room_for_name(fleet_.interfaces);
    fleet_.interfaces[node_.key_of(load<pfx_name>(record).key)] =
        until_nul(record.subspan(std::min(record.size(), sizeof(pfx_name))));
  }

  void take_turn() {
    if (Member* const last = std::exchange(fleet_.current_, this); last != this) {
      if (last) last->clock_changes_ = std::move(fleet_.clock_changes);
      fleet_.clock_changes = std::move(clock_changes_);
    }
    if (tracker_.start.host_machine != 0) fleet_.host = tracker_.host;
  }

  void detach_threads(uint64_t time_ns) {
    std::map<ProcessKey, size_t> remaining;
    for (const auto& [key, thread] : threads_) remaining[thread->process->key]++;
    for (const auto& [key, thread] : threads_) {
      fleet_.sink_.on_thread_end({.thread = thread,
                                  .time_ns = time_ns,
                                  .detached = true,
                                  .last_of_process = --remaining[thread->process->key] == 0});
    }
  }

  Fleet& fleet_;
  EventSink* own_sink_;
  Tracker tracker_{*this};
  FleetNode node_;
  std::map<ThreadKey, const Thread*> threads_;
  std::vector<pfx_clock> clock_changes_;  // the fleet holds them during this node's turn
};

Fleet::Fleet(EventSink& sink) : sink_(sink) {}

Fleet::~Fleet() = default;

Tracker& Fleet::add_node(const std::string& name, EventSink* own_sink) {
  const auto index = static_cast<uint32_t>(members_.size());
  members_.push_back(std::make_unique<Member>(*this, index, name, own_sink));
  const size_t width = std::max(printable(name).size() + 1, members_.front()->node().label.size());
  for (const auto& member : members_) member->node().label.resize(width, ' ');
  return members_.back()->tracker();
}

RecordSink& Fleet::records_of_newest() { return *members_.back(); }

void Fleet::finish() {
  for (const auto& member : members_) member->finish();
  if (started_) sink_.on_finish(end_);
}

const Thread* Fleet::find_thread(uint32_t tid) const {
  return current_ ? current_->tracker().find_thread(tid) : nullptr;
}

const Thread* Fleet::find_thread_seen_by(const Thread& viewer, uint32_t inner_tid) const {
  return viewer.node ? viewer.node->context->find_thread_seen_by(viewer, inner_tid) : nullptr;
}

}  // namespace pfx
