#pragma once

#include <cstdint>
#include <map>

#include "pfx/capture/control.h"

namespace pfx {

// Counts the events for which the kernel ran no copy of their hook: those at which it skipped the
// first copy, less those that a later copy took. The kernel does not tell whose events they were,
// so this counts every process's.
class SkippedEvents {
 public:
  // Call it once all the copies are attached. `first_programs` are descriptors.
  SkippedEvents(const std::map<pfx_hook, int>& first_programs, pfx_status& status);

  // These two are right only until a hook is detached.
  uint64_t total() const;
  bool has_fork_exec_or_exit() const;

 private:
  // The two counts cannot be read at one instant.
  struct Range {
    int64_t least = 0;
    int64_t most = 0;
  };
  Range read(pfx_hook hook) const;
  uint64_t since_attach(pfx_hook hook) const;

  std::map<pfx_hook, int> first_programs_;
  pfx_status& status_;
  std::map<pfx_hook, int64_t> at_attach_;
};

}  // namespace pfx
