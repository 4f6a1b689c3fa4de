#pragma once

#include <map>
#include <vector>

#include "pfx/blocked/report.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/records/fibers.hpp"

namespace pfx {

// Gathers the FIBERS records into the groups of the report.
class FiberGroups {
 public:
  void add(const pfx_header& header, Bytes record);
  // Those of the threads' processes. First come the groups that the program's own code runs or
  // started, then those of libraries, then the runtime's own.
  std::vector<FiberGroup> take(const PerThread<const Thread*>& threads, const FrameTable& frames);
  uint64_t unlisted() const { return unlisted_; }

 private:
  std::map<uint32_t, std::map<FiberTraits, std::vector<FiberGroup::Member>>> by_tid_;
  uint64_t unlisted_ = 0;
};

}  // namespace pfx
