#pragma once

#include <algorithm>

#include "pfx/events/events.hpp"

namespace pfx {

// When a process began, from what on_thread tells of its first thread.
inline uint64_t process_start_ns(const Thread& thread, const Thread* parent, uint64_t time_ns,
                                 const TraceContext& context) {
  if (parent != nullptr || thread.start_ns == 0) return time_ns;
  const pfx_header& start = (thread.node != nullptr ? *thread.node->context : context).start.header;
  // A launched command is forked early, and then waits while the hooks are loaded.
  const bool was_launched = start.flags & PFX_START_LAUNCHED && start.pid == thread.pid;
  if (was_launched) return std::max<uint64_t>(thread.start_ns, start.time_ns);
  return std::min(thread.start_ns, time_ns);
}

}  // namespace pfx
