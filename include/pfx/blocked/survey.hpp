#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "pfx/blocked/waiter.hpp"
#include "pfx/process/tracker.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {

// What these threads wait for, and any others that share a deadlock with them.
//
// Reading about a thread can wait on a lock that the thread holds. So the work is done on a thread
// of its own, which is abandoned with a warning if it gets stuck; what it had found is returned.
std::vector<Waiter> survey_threads(const std::map<uint32_t, Abi>& abis_by_tid);

// Adds a WAITER record for each live thread just before the stream's end. It comes before the
// recorder, so a replay tells the same. Runs on the decoding thread.
class Surveyor final : public RecordSink {
 public:
  // `next` must lead to `tracker`.
  Surveyor(const Tracker& tracker, RecordSink& next) : tracker_(tracker), next_(next) {}

  void on_records(Bytes records) override;

 private:
  void add_waiters(uint64_t time_ns);

  const Tracker& tracker_;
  RecordSink& next_;
};

}  // namespace pfx
