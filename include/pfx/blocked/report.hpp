// --blocked: what every thread waits for as the trace ends.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pfx/blocked/last_sample.hpp"
#include "pfx/blocked/untraced_children.hpp"
#include "pfx/blocked/waiter.hpp"
#include "pfx/formats/report.hpp"
#include "pfx/runtimes/idleness.hpp"

namespace pfx {

// The threads, other than idle ones, that wait for one thread or for the process that it leads.
struct Awaited {
  uint32_t waiters = 0;
  uint64_t longest_ns = 0;
  bool for_lock = false;
};

// One thread at the end of a trace. It has a call or a sample, facts from /proc, or both.
struct ThreadWait {
  // Empty if it has none, or has left the call that it is of.
  std::string_view stack(const FrameTable& frames) const;

  const Thread* traced = nullptr;
  const Call* call = nullptr;
  const LastSample* sample = nullptr;
  bool has_paused = false;              // it was running, but /proc found it asleep a moment later
  Waiter facts;                         // without any from /proc, it holds only who the thread is
  uint64_t waited_ns = 0;               // in the call; a lower bound if its entry was not seen
  std::vector<const Call*> operations;  // those of io_uring that it submitted, and that are pending
  WaitReading reading;
  Awaited awaited;
};

// The goroutines, or the like, of one process that have the same stack and wait for the same
// reason.
struct FiberGroup {
  struct Member {
    uint64_t id = 0;
    uint64_t waited_ns = 0;  // a lower bound; 0 if unknown
  };

  const Thread* thread = nullptr;  // one of the process's
  std::string kind;                // what the language calls one, such as "goroutine"
  std::string wait_reason;
  bool is_runtimes_own = false;
  // Frame ids, as FrameTable::stack_of() gives them. The second has at most one.
  std::string stack;
  std::string created_by;
  std::vector<Member> members;
  WaitReading reading;
};

struct BlockedThreads {
  const TraceContext* context = nullptr;
  uint64_t time_ns = 0;
  std::vector<ThreadWait> waiting;  // deadlocked ones first, then the longest wait
  std::vector<ThreadWait> running;
  std::vector<ThreadWait> stopped;
  // Asleep in a call that the trace left out, or that came after it.
  std::vector<ThreadWait> others;
  std::vector<std::vector<Party>> cycles;
  std::vector<FiberGroup> fibers;  // the program's own first
  uint64_t unlisted_fibers = 0;
  std::vector<UntracedChildren> untraced_children;
};

// `limit` is that of --limit: the number of suspects to show, or SIZE_MAX for every thread.
void write_blocked_text(const BlockedThreads& threads, const ReportTools& tools,
                        const ReportConfig& config, std::optional<size_t> limit);
void write_blocked_json(const BlockedThreads& threads, const ReportTools& tools,
                        const ReportConfig& config);

ReportRecipe blocked_report(const ReportConfig& config, std::optional<size_t> limit);

}  // namespace pfx
