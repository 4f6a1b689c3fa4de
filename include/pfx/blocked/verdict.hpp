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
  bool holds_interpreter = false;  // it runs, and other threads of its process wait for their turn
};

// All that are not idle, the likeliest cause first.
std::vector<Suspect> suspects_among(const BlockedThreads& threads, const FrameTable& frames);

// Equal for running threads that are in the same functions, at whichever instructions.
std::string running_key(const ThreadWait& wait, const FrameTable& frames);

bool waits_for_lock(const Waiter& facts);
uint64_t longest_wait_ns(const FiberGroup& group);

}  // namespace pfx
