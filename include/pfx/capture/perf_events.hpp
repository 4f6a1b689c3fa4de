#pragma once

#include <map>
#include <span>
#include <string>

#include "pfx/base/unique_fd.hpp"
#include "pfx/capture/inquiry.hpp"

namespace pfx {

// The perf events of some tracepoints, to which perf-style programs attach.
//
// Freeing one takes the kernel several grace periods, which would hold up the tracer's exit. So a
// BPF map holds each event too: the kernel releases a map's events in the background. A program
// must be attached by a link, so that it does not stay until then.
class PerfEvents {
 public:
  // Opens all of them or none. Returns 0 or an errno.
  int open(std::span<const std::string> tracepoints, Inquiry& inquiry);
  // Its descriptor; -1 if it is not open.
  int of(const std::string& tracepoint) const;

 private:
  UniqueFd keeper_;
  std::map<std::string, UniqueFd> events_;
};

}  // namespace pfx
