#pragma once

#include <vector>

#include "pfx/runtimes/java/vm_structs.hpp"

namespace pfx {

// Who waits for whom in a running JVM: at monitors, and at the locks of java.util.concurrent that
// have an owner. As in jstack, a wait with a timeout counts like any other.
class JavaLocks {
 public:
  // Both must outlive it.
  JavaLocks(const RuntimeHost& host, const VmStructs& structs) : host_(host), structs_(structs) {}

  // It has only those waits that two readings in a row agree on. It may wait up to a second for a
  // pause of the collector to end.
  std::vector<LockWait> waits();

 private:
  const RuntimeHost& host_;
  const VmStructs& structs_;
  bool has_given_up_on_heap_ = false;
};

}  // namespace pfx
