#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pfx/filter/number_set.hpp"
#include "pfx/filter/syscall_set.hpp"

namespace pfx {

// How a call may end: -e status=, -z and -Z.
struct Statuses {
  bool successful = true;
  bool failed = true;
  bool unfinished = true;   // its thread ended in it
  bool unavailable = true;  // its result was lost
  bool detached = true;     // the trace ended first

  bool operator==(const Statuses&) const = default;
};

// A call is shown if it passes every one of these.
struct FilterConfig {
  SyscallSet syscalls = SyscallSet::everything();
  NumberSet signals = NumberSet::everything();
  Statuses statuses;
  // --errno. Unless it is everything, `statuses` holds only `failed`.
  NumberSet errors = NumberSet::everything();
  uint64_t slower_than_ns = 0;
  // As in strace, a call that matches either of these two passes both.
  std::vector<std::string> paths;        // -P: each as given, and resolved
  std::optional<NumberSet> descriptors;  // even `all` leaves out the calls that use none

  // Whether the filter reads arguments, which the kernel's summary cannot.
  bool reads_arguments() const { return !paths.empty() || descriptors.has_value(); }
};

}  // namespace pfx
