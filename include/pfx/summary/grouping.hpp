#pragma once

#include <map>
#include <memory>

#include "pfx/capture/needs.hpp"
#include "pfx/summary/group.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {

// Decides which group a call belongs to, and owns the groups. There is one kind for each key of
// --summary-by. A group stays at its address until forget_ended() removes it.
class Grouping {
 public:
  explicit Grouping(const TraceContext& context) : context_(context) {}
  virtual ~Grouping() = default;

  // Counts a call that has returned.
  virtual void count(const Call& call) = 0;
  // Null if a row tells too little, as it does for files and stacks.
  virtual Group* group_of_row(const pfx_summary_row& /*row*/) { return nullptr; }

  virtual void on_thread(const Thread& /*thread*/) {}
  virtual void on_exec(const Thread& /*thread*/) {}
  virtual void on_thread_end(const ThreadEnd& /*end*/) {}
  // The thread has ended, and all its calls have been counted.
  virtual void on_complete(RowOwner /*thread*/) {}
  virtual void forget_ended() {}

  // The key as it is to be shown now. Groups for which join_name() is equal are shown as one.
  virtual GroupKey current_key(const Group& group) const { return group.key; }
  virtual std::optional<std::string> join_name(const Group& /*group*/) const { return {}; }

  // By serial, which is the order that they were made in.
  const std::map<uint64_t, Group>& groups() const { return groups_; }

 protected:
  Group& add_group() { return groups_[next_serial_++]; }

  const TraceContext& context_;
  std::map<uint64_t, Group> groups_;

 private:
  uint64_t next_serial_ = 0;
};

// What must be captured to group by this key.
CaptureNeeds grouping_needs(SummaryBy by);
std::unique_ptr<Grouping> make_grouping(SummaryBy by, const TraceContext& context,
                                        FrameTable& frames);

std::optional<std::string> container_name(const TraceContext& context, uint64_t cgroup_id);

}  // namespace pfx
