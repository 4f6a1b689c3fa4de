#pragma once

#include <memory>
#include <set>
#include <unordered_map>

#include "pfx/events/events.hpp"
#include "pfx/process/call_pairer.hpp"
#include "pfx/process/operation_pairer.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {

// Follows threads and processes through the record stream, and turns it into events. Runs on the
// decoding thread. Any bytes are safe to give it, and any record but START may be missing.
class Tracker : public RecordSink, public TraceContext {
 public:
  explicit Tracker(EventSink& sink) : sink_(sink) {}

  // For one of several merged recordings, before its first record. Keys are then unique among them.
  void set_node(const FleetNode& node) {
    node_ = &node;
    last_key_ = node.key_of(0);
    operations_.set_last_id(uint64_t{node.index} << 40);  // still exact as a JSON number
  }

  // Throws Error at a stream that is malformed, or is from a CPU that this build does not know.
  void on_records(Bytes records) override;
  // Ends a stream that was cut before its END record; otherwise does nothing.
  void finish();
  // io_uring's operations are passed over, unless this is called. One is reported as pending once
  // it has waited this long.
  void show_operations(uint64_t pending_after_ns);

  // Known once the stream has ended.
  const TraceEnd& end() const { return end_; }

  const Thread* find_thread(uint32_t tid) const override;
  const Thread* find_thread_seen_by(const Thread& viewer, uint32_t inner_tid) const override;
  std::vector<uint32_t> live_pids() const;
  size_t live_threads() const { return threads_.size(); }

 private:
  using GateAbis = std::array<Abi, PFX_GATES>;

  struct TrackedProcess {
    Process process;
    GateAbis abis{};
    std::set<uint32_t> tids;
    // Like wait(), a leader's end is reported only after its last thread's.
    std::optional<int> leader_status;
  };
  struct TrackedThread {
    TrackedThread(EventSink& sink, PartStore& parts) : pairer(thread, sink, parts) {}
    Thread thread;
    CallPairer pairer;
    TrackedProcess* owner = nullptr;
    uint32_t generation = 0;  // as of its last description
  };

  void on_record(const pfx_header& header, Bytes record);
  void on_operation(const pfx_header& header, Bytes record);
  void on_start(const pfx_start& record);
  void on_signal(const pfx_header& header, Bytes record);
  void on_interface(Bytes record);
  void on_clock(const pfx_clock& record);
  void on_thread(const pfx_thread& record);
  void on_exec(const pfx_thread& record);
  void on_exit(const pfx_exit& record);
  void on_tick(uint64_t time_ns);
  void on_end(const pfx_end& record);

  uint32_t execing_tid(const pfx_thread& record) const;
  TrackedProcess& identify(const pfx_identity& record);
  TrackedProcess& process_of(const pfx_header& header);
  TrackedThread* find_tracked(uint32_t tid);
  TrackedThread& thread_of(const pfx_header& header);
  TrackedThread& add_thread(const pfx_thread& record, ThreadOrigin origin);
  void describe(TrackedThread& tracked, const pfx_thread& record);
  std::unique_ptr<TrackedThread> take_thread(uint32_t tid);
  void end_thread(uint32_t tid, uint64_t time_ns, int status, bool detached);
  void end_earlier_process(const pfx_header& header);
  GateAbis abis_of(uint16_t machine) const;

  EventSink& sink_;
  OperationPairer operations_{sink_};
  bool shows_operations_ = false;
  const FleetNode* node_ = nullptr;
  bool started_ = false;
  bool ended_ = false;
  TraceEnd end_;
  uint64_t marked_losses_ = 0;  // by threads that have gone
  uint64_t latest_ns_ = 0;
  uint64_t last_key_ = 0;
  uint64_t calls_cut_short_ = 0;
  PartStore parts_;
  std::unordered_map<uint32_t, TrackedProcess> processes_;
  std::unordered_map<uint32_t, std::unique_ptr<TrackedThread>> threads_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> tids_by_inner_id_;
  std::set<uint32_t> holding_signals_;
  TrackedThread* recent_ = nullptr;
};

}  // namespace pfx
