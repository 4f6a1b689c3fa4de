#pragma once

#include <map>
#include <optional>
#include <vector>

#include "pfx/failures/searches.hpp"

namespace pfx {

// What gets no row.
struct LeftOut {
  uint64_t expected = 0;     // calls
  uint64_t made_up_for = 0;  // calls, by a later success
  uint64_t quiet_exits = 0;  // children that only answered their parent, as grep does
};

// The latest failures of one process. What it does next tells which of them mattered: it may try
// again and succeed, complain on stderr, or give up. Older ones move on to the table.
class ProcessFailures {
 public:
  ProcessFailures(FailureTable& table, LeftOut& left_out) : table_(table), left_out_(left_out) {}

  void add(Failure failure, const Call& call);
  void take_success(const Attempt& success, const Call& call);
  void note_end_of_child() { ++progress_; }
  void take_complaint(ThreadKey thread, std::string_view line);
  void set_cause(const Failure::Key& key, std::string cause);
  void end_thread(ThreadKey thread);
  // For a program that has failed: marks and returns its last failure. A child's probe is not
  // marked, since its status may be just the answer that its parent asked for.
  std::optional<Failure> blame_last(bool is_child);
  // At an exec or an exit: moves all to the table.
  void end_program();

 private:
  void keep(Failure failure);
  void keep_ended();
  void end_searches();
  bool can_have_ended_process(const Failure& failure) const;
  Failure* last_failure();

  FailureTable& table_;
  LeftOut& left_out_;
  std::map<ThreadKey, Searches> searches_;
  Searches::Ended ended_;
  std::vector<Failure> recent_;
  uint64_t progress_ = 0;  // its successes on paths and addresses, and the children that have ended
};

}  // namespace pfx
