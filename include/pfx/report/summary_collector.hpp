#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pfx/process/events.hpp"
#include "pfx/report/summary_model.hpp"

namespace pfx {

// Adds up calls by group and syscall, from the kernel's rows or else from the stream of calls.
//
// A row is a running total that may come many times, so the fullest copy is kept apart until its
// thread ends, and only then added to its group.
class SummaryCollector : public EventSink {
 public:
  // Rows are used if `prefers_rows` and the trace has them.
  SummaryCollector(SummaryBy by, bool prefers_rows) : by_(by), uses_rows_(prefers_rows) {}

  void on_start(const TraceContext& context) override;
  void on_thread(const Thread& thread, ThreadOrigin origin, const Thread* parent,
                 uint64_t time_ns) override;
  void on_exec(const Thread& thread, uint32_t old_tid, uint64_t time_ns) override;
  void on_thread_end(const ThreadEnd& end) override;
  void on_blocked(const Call& call) override;
  // Leaves a summary by file or stack to count_under().
  void on_call(const Call& call) override;
  void on_abandoned(const Thread& thread) override { blocked_.erase(thread.tid); }
  void on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) override;
  void on_summary_row(const pfx_summary_row& row, Abi abi) override;
  void on_tick(uint64_t time_ns) override { advance_to(time_ns); }
  void on_finish(const TraceEnd& end) override;

  // Counts a call that has returned under a file or stack, and gives the totals that now hold it.
  // The group is shown under the longest `label` that it is given, or else under its identity.
  // Past a limit on their number, new identities share the group "(others)".
  CallStats& count_under(std::string_view identity, const Call& call, std::string_view label = {});

  // Unsorted.
  Summary summary() const;
  // For a view that must not grow with every thread that ever ran. Call it after a snapshot.
  void forget_ended_threads();

  SummaryBy by() const { return by_; }
  bool uses_rows() const { return uses_rows_; }
  uint64_t elapsed_ns() const { return now_ns_ - start_ns_; }

 private:
  // A thread's id and start time, a process's id and 0, or a cgroup's id and 0.
  using Identity = std::pair<uint64_t, uint64_t>;
  using RowKey = std::tuple<uint32_t, uint32_t, uint16_t, uint8_t, uint8_t>;

  struct Group {
    GroupKey key;
    uint64_t cgroup_id = 0;
    uint64_t start_ns = 0;     // of the thread, or of the process's leader if that is known
    uint32_t name_serial = 0;  // of the row that gave it its name
    bool ended = false;
    std::unordered_map<uint64_t, CallStats> syscalls;
  };

  struct LiveRow {
    uint64_t group = 0;
    uint64_t syscall = 0;
    CallStats stats;
  };

  struct Waiting {
    BlockedCall call;
    uint64_t since_ns = 0;
  };

  struct Caller {
    uint32_t tid;
    uint32_t pid;
    uint64_t start_ns;
    uint64_t cgroup_id;
  };

  static Caller caller_of(const Thread& thread);
  static CallStats& count(Group& group, const Call& call);
  Identity identity_of(const Caller& caller) const;
  uint64_t group_of(const Caller& caller);
  bool names_group(const Group& group, uint32_t tid) const;
  void note_name(const Thread& thread);
  // The thread that had this tid at this time.
  Identity holder_of(const Identity& tid_and_time) const;
  void close_once_complete(const Identity& id, const Thread& thread);
  void close_thread(const Identity& thread);
  void settle_rows(const Identity& thread);
  std::optional<std::string> container_of(uint64_t cgroup_id) const;
  GroupKey current_key(const Group& group) const;
  void advance_to(uint64_t time_ns) { now_ns_ = std::max(now_ns_, time_ns); }

  SummaryBy by_;
  bool uses_rows_;
  const TraceContext* context_ = nullptr;
  uint64_t start_ns_ = 0;
  uint64_t now_ns_ = 0;
  uint64_t uncounted_calls_ = 0;
  bool finished_ = false;

  std::unordered_map<uint64_t, Group> groups_;  // by serial
  uint64_t next_serial_ = 0;
  std::map<Identity, uint64_t> group_serials_;
  std::map<std::string, uint64_t, std::less<>> named_serials_;  // of files and stacks
  // Calls come in runs from one thread.
  Identity last_identity_;
  Group* last_group_ = nullptr;

  std::map<RowKey, LiveRow> live_rows_;
  std::map<Identity, std::vector<RowKey>> rows_of_thread_;
  std::vector<Identity> awaiting_rows_;  // have ended, but their rows come with the next snapshot
  std::unordered_map<uint32_t, Waiting> blocked_;  // by tid
};

}  // namespace pfx
