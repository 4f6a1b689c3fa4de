#pragma once

#include <vector>

#include "pfx/runtimes/java/vm_structs.hpp"
#include "pfx/symbols/runtime.hpp"

namespace pfx {

// Who waits for whom in a running JVM: at monitors, and at the locks of java.util.concurrent that
// have an owner. As in jstack, a wait with a timeout counts like any other.
class JavaLocks {
 public:
  // Both must outlive it.
  JavaLocks(const RuntimeHost& host, const VmStructs& structs) : host_(host), structs_(structs) {}

  // It has only those waits that two passes over the threads agree on. It waits for pauses of the
  // collector to end, for about a second and a half in all its calls together.
  std::vector<LockWait> waits();

 private:
  const RuntimeHost& host_;
  const VmStructs& structs_;
  int polls_left_ = 1500;
  bool has_warned_ = false;
};

}  // namespace pfx
