// Which of the waiting threads are idle, and which may be the cause of a hang.
#pragma once

#include <string_view>
#include <vector>

#include "pfx/blocked/report.hpp"

namespace pfx {

// Fills in the `reading` of every thread and fiber, and who is awaited. A thread is never left idle
// if it waits for a lock, or if one that is not idle waits for it.
void read_waits(BlockedThreads& threads, const FrameTable& frames);

// Threads that have the same stack, or one group of fibers.
struct Suspect {
  std::vector<const ThreadWait*> threads;  // the longest wait first
  const FiberGroup* fibers = nullptr;
};

// All that are not idle, the likeliest cause first.
std::vector<Suspect> suspects_among(const BlockedThreads& threads, const FrameTable& frames);

bool waits_for_lock(const Waiter& facts);
uint64_t longest_wait_ns(const FiberGroup& group);

}  // namespace pfx
