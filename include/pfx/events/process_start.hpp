#pragma once

#include <algorithm>

#include "pfx/events/events.hpp"

namespace pfx {

inline const pfx_header& start_of_trace(const Thread& thread, const TraceContext& context) {
  return (thread.node != nullptr ? *thread.node->context : context).start.header;
}

inline bool was_launched(const Thread& thread, const TraceContext& context) {
  const pfx_header& start = start_of_trace(thread, context);
  return start.flags & PFX_START_LAUNCHED && start.pid == thread.pid;
}

// When a process began, from what on_thread tells of its first thread.
inline uint64_t process_start_ns(const Thread& thread, const Thread* parent, uint64_t time_ns,
                                 const TraceContext& context) {
  if (parent != nullptr || thread.start_ns == 0) return time_ns;
  // A launched command is forked early, and then waits while the hooks are loaded.
  if (was_launched(thread, context))
    return std::max<uint64_t>(thread.start_ns, start_of_trace(thread, context).time_ns);
  return std::min(thread.start_ns, time_ns);
}

}  // namespace pfx
