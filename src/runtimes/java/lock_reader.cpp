#include "pfx/runtimes/java/lock_reader.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace pfx {
namespace {

constexpr JavaField park_blocker{"java.lang.Thread", "parkBlocker"};
constexpr JavaField vm_thread{"java.lang.Thread", "eetop"};
constexpr JavaField own_status{"java.lang.Thread", "threadStatus"};  // before JDK 19
constexpr JavaField status_holder{"java.lang.Thread", "holder"};
constexpr JavaField held_status{"java.lang.Thread$FieldHolder", "threadStatus"};
constexpr JavaField exclusive_owner{"java.util.concurrent.locks.AbstractOwnableSynchronizer",
                                    "exclusiveOwnerThread"};
constexpr uint32_t blocked_on_monitor = 0x400;  // in a thread's status, as JVMTI defines it

}  // namespace

std::vector<JavaHolding> JavaLockReader::read(std::span<const uint64_t> threads, JavaHeap* heap) {
  heap_ = heap;
  has_listed_owners_ = false;
  std::vector<JavaHolding> holdings;
  for (const uint64_t thread : threads) {
    JavaHolding& holding = holdings.emplace_back(lock_of(thread));
    if (heap != nullptr) holding.trail = heap->take_trail();
    holding.is_spoilt |= holding.trail.has_dead_end;
    // A thread that has just got the lock may not have noted that yet.
    if (holding.owner == thread || !threads_.all().contains(holding.owner)) holding.owner = 0;
  }
  return holdings;
}

JavaHolding JavaLockReader::lock_of(uint64_t thread) {
  if (const uint64_t monitor = vm_.field(thread, "JavaThread::_current_pending_monitor")) {
    return holding_of(monitor);
  }
  if (heap_ == nullptr) return {};
  const uint64_t object = heap_->object_of_handle(vm_.inside(thread, "JavaThread::_threadObj"));
  if (heap_->number<uint64_t>(object, vm_thread) != thread) return {.is_spoilt = true};
  if (const uint64_t monitor = vm_.field(thread, "JavaThread::_current_waiting_monitor")) {
    return has_been_notified(object) ? holding_of(monitor) : JavaHolding{};
  }
  const uint64_t blocker = heap_->reference(object, park_blocker);
  const uint64_t owner = heap_->reference(blocker, exclusive_owner);
  if (owner == 0) return {};
  return {.owner = heap_->number<uint64_t>(owner, vm_thread),
          .lock = heap_->describe(blocker).value_or("a lock"),
          .is_spoilt = !heap_->has(owner, vm_thread)};
}

// Such a thread stays asleep in Object.wait() until it can have the monitor back.
bool JavaLockReader::has_been_notified(uint64_t thread_object) {
  const uint64_t holder = heap_->reference(thread_object, status_holder);
  const uint32_t status = holder != 0 ? heap_->number<uint32_t>(holder, held_status)
                                      : heap_->number<uint32_t>(thread_object, own_status);
  return (status & blocked_on_monitor) != 0;
}

JavaHolding JavaLockReader::holding_of(uint64_t monitor) {
  const uint64_t object =
      heap_ ? heap_->object_of_handle(vm_.inside(monitor, "ObjectMonitor::_object")) : 0;
  const std::optional<std::string> lock = object != 0 ? heap_->describe(object) : std::nullopt;
  const uint64_t value = vm_.field(monitor, "ObjectMonitor::_owner");
  const uint64_t owner = value != 0 ? thread_for(value, monitor, lock ? object : 0) : 0;
  // The object may have moved between the reading of the monitor and that of its owner's state.
  return {
      .owner = owner, .lock = lock.value_or("a monitor"), .is_spoilt = value != 0 && owner == 0};
}

// A monitor is made by the first thread that has to wait, which does not know the owner. It can
// only note where on its stack the owner keeps the lock, or else that the owner is anonymous.
uint64_t JavaLockReader::thread_for(uint64_t owner, uint64_t monitor, uint64_t object) {
  if (owner == vm_.structs.constant("ObjectMonitor::ANONYMOUS_OWNER")) {
    const uint64_t on_stack = vm_.field(monitor, "ObjectMonitor::_stack_locker");
    return on_stack != 0 ? threads_.with_stack_at(on_stack) : lightweight_owner_of(object);
  }
  if (vm_.structs.field("JavaThread::_monitor_owner_id")) return threads_.with_owner_id(owner);
  return threads_.all().contains(owner) ? owner : threads_.with_stack_at(owner);
}

uint64_t JavaLockReader::lightweight_owner_of(uint64_t object) {
  if (object == 0) return 0;
  const auto listed_owner = [&]() -> uint64_t {
    const auto found = lightweight_owners_.find(object);
    return found != lightweight_owners_.end() ? found->second : 0;
  };
  const uint64_t earlier = listed_owner();
  if (has_listed_owners_ || std::ranges::count(lightweight_locks_of(earlier), object) != 0) {
    return earlier;
  }
  has_listed_owners_ = true;
  lightweight_owners_.clear();
  for (const uint64_t thread : threads_.that_had_lock_stacks()) {
    for (const uint64_t locked : lightweight_locks_of(thread)) {
      // An object that two threads seem to have locked has no owner.
      uint64_t& owner = lightweight_owners_.try_emplace(locked, thread).first->second;
      if (owner != thread) owner = 0;
    }
  }
  return listed_owner();
}

std::vector<uint64_t> JavaLockReader::lightweight_locks_of(uint64_t thread) {
  std::vector<uint64_t> objects;
  for (const uint64_t entry : threads_.lock_stack_of(thread)) {
    std::ranges::copy(heap_->objects_of_root(entry), std::back_inserter(objects));
  }
  return objects;
}

}  // namespace pfx
