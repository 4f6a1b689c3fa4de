#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pfx/summary/grouping.hpp"
#include "pfx/summary/model.hpp"

namespace pfx {

inline constexpr size_t longest_top_name = 36;

// A thread, process, container, file, peer or syscall, over one interval.
struct TopRow {
  uint32_t id = 0;   // the tid or pid, if it has one
  std::string name;  // printable
  CallStats recent;
  uint64_t total_calls = 0;                      // of a thread or syscall, since the start
  std::map<std::string, uint64_t> time_by_name;  // of the recent calls
  std::optional<BlockedCall> longest_wait;
  unsigned waiting_threads = 0;
};

// What happened between two summaries, in every grouping, so that a paused view can regroup.
struct TopSample {
  uint64_t span_ns = 0;
  uint64_t elapsed_ns = 0;
  uint64_t uncounted_calls = 0;
  TopRow everything;
  std::map<SummaryBy, std::vector<TopRow>> rows;
};

// The rows of a grouping by file or peer that holds one interval's calls.
std::vector<TopRow> rows_of(const Grouping& grouping, Abi host);

// Turns running totals by thread into samples. A thread that has ended is given to it once.
class TopSampler {
 public:
  TopSample sample(const Summary& summary);

 private:
  uint64_t elapsed_ns_ = 0;
  std::map<uint64_t, SyscallTotals> earlier_;  // by SummaryGroup::serial
  std::map<std::string, uint64_t> calls_by_name_;
};

}  // namespace pfx
