#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/records/wire.h"

namespace pfx {

// Ends the threads whose EXIT record was lost, which every later stage would otherwise remember
// until the trace ends. Runs on the decoding thread of a live trace.
//
// From time to time it asks the kernel which threads still exist. The stream may be far behind, so
// one that has gone is given up only once the stream is well past the time of that question.
class LostExits {
 public:
  struct Machine {
    std::function<bool(uint32_t tid)> has_thread;
    std::function<uint64_t()> uptime_ns;  // on the clock that stamps the records
  };

  LostExits();
  explicit LostExits(Machine machine) : machine_(std::move(machine)) {}

  // Give it every record but the calls. Appends the EXIT records that belong before this one.
  void follow(const pfx_header& header, Bytes record, std::vector<std::byte>& added);

 private:
  using Ids = std::pair<uint32_t, uint32_t>;  // the pid, then the tid

  void forget_process(uint32_t pid);
  void call_the_roll();
  void end_missing_threads(uint64_t time_ns, std::vector<std::byte>& added);

  Machine machine_;
  std::map<Ids, bool> is_missing_;  // of every thread that the stream says is alive
  uint64_t next_check_ns_ = 0;
};

}  // namespace pfx
