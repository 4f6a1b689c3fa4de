#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "pfx/runtimes/java/heap.hpp"
#include "pfx/runtimes/java/threads.hpp"

namespace pfx {

// What one thread waits for, by one reading.
struct JavaHolding {
  bool operator==(const JavaHolding&) const = default;

  uint64_t owner = 0;  // a JavaThread; 0 if there is none, or it is not known
  std::string lock;
  bool is_spoilt = false;  // it does not add up, as when the lock changes hands meanwhile
  JavaHeap::Trail trail;
};

// Follows a thread to its lock, and the lock to its owner. The JVM runs on meanwhile, so one
// reading may be wrong; JavaLocks decides which to believe.
class JavaLockReader {
 public:
  JavaLockReader(const VmReader& vm, const JavaThreads& threads) : vm_(vm), threads_(threads) {}

  // One for each thread. Without the heap, it finds only the monitors that point to their owners.
  std::vector<JavaHolding> read(std::span<const uint64_t> threads, JavaHeap* heap);

 private:
  JavaHolding lock_of(uint64_t thread);
  bool has_been_notified(uint64_t thread_object);
  JavaHolding holding_of(uint64_t monitor);
  uint64_t thread_for(uint64_t owner, uint64_t monitor, uint64_t object);
  uint64_t lightweight_owner_of(uint64_t object);
  std::vector<uint64_t> lightweight_locks_of(uint64_t thread);

  const VmReader& vm_;
  const JavaThreads& threads_;
  JavaHeap* heap_ = nullptr;
  // By object. To list them takes long among many threads, so a reading first tries the last list.
  std::map<uint64_t, uint64_t> lightweight_owners_;
  bool has_listed_owners_ = false;  // in this reading
};

}  // namespace pfx
