#include "pfx/runtimes/java/locks.hpp"

#include <fmt/core.h>

#include <chrono>
#include <thread>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/runtimes/java/threads.hpp"

namespace pfx {
namespace {

constexpr std::chrono::milliseconds collector_poll_interval{1};
constexpr int max_spoilt_readings = 8;  // of one thread

constexpr JavaField park_blocker{"java.lang.Thread", "parkBlocker"};
constexpr JavaField vm_thread{"java.lang.Thread", "eetop"};
constexpr JavaField own_status{"java.lang.Thread", "threadStatus"};  // before JDK 19
constexpr JavaField status_holder{"java.lang.Thread", "holder"};
constexpr JavaField held_status{"java.lang.Thread$FieldHolder", "threadStatus"};
constexpr JavaField exclusive_owner{"java.util.concurrent.locks.AbstractOwnableSynchronizer",
                                    "exclusiveOwnerThread"};
constexpr uint32_t blocked_on_monitor = 0x400;  // in a thread's status, as JVMTI defines it

// What one thread waits for.
struct Holding {
  uint64_t owner = 0;  // a JavaThread; 0 if there is none, or it is not known
  std::string lock;
  bool is_spoilt = false;  // it does not add up, as when objects move meanwhile
  // It is parked for something that is no lock, unless the lock has just moved away from there.
  bool has_other_blocker = false;
};

// One reading of some threads.
class LockReading {
 public:
  // Without the heap, it finds only the monitors that point to their owners.
  LockReading(const VmReader& vm, const JavaThreads& threads, JavaHeap* heap)
      : vm_(vm), threads_(threads), heap_(heap) {}

  Holding awaited_by(uint64_t thread) {
    const uint64_t earlier = heap_ ? heap_->dead_ends() : 0;
    Holding holding = lock_of(thread);
    holding.is_spoilt |= heap_ != nullptr && heap_->dead_ends() != earlier;
    // A thread that has just got the lock may not have noted that yet.
    if (holding.owner == thread || !threads_.all().contains(holding.owner)) holding.owner = 0;
    return holding;
  }

 private:
  Holding lock_of(uint64_t thread) {
    if (const uint64_t monitor = vm_.field(thread, "JavaThread::_current_pending_monitor")) {
      return holding_of(monitor);
    }
    if (heap_ == nullptr) return {};
    const uint64_t object = heap_->object_of_handle(vm_.inside(thread, "JavaThread::_threadObj"));
    if (heap_->number<uint64_t>(object, vm_thread) != thread) return {.is_spoilt = true};
    if (const uint64_t monitor = vm_.field(thread, "JavaThread::_current_waiting_monitor")) {
      return has_been_notified(object) ? holding_of(monitor) : Holding{};
    }
    const uint64_t blocker = heap_->reference(object, park_blocker);
    if (!heap_->has(blocker, exclusive_owner)) return {.has_other_blocker = blocker != 0};
    const uint64_t owner = heap_->reference(blocker, exclusive_owner);
    if (owner == 0) return {};
    return {.owner = heap_->number<uint64_t>(owner, vm_thread),
            .lock = heap_->describe(blocker).value_or("a lock"),
            .is_spoilt = !heap_->has(owner, vm_thread)};
  }

  // Such a thread stays asleep in Object.wait() until it can have the monitor back.
  bool has_been_notified(uint64_t thread_object) {
    const uint64_t holder = heap_->reference(thread_object, status_holder);
    const uint32_t status = holder != 0 ? heap_->number<uint32_t>(holder, held_status)
                                        : heap_->number<uint32_t>(thread_object, own_status);
    return (status & blocked_on_monitor) != 0;
  }

  Holding holding_of(uint64_t monitor) {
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
  uint64_t thread_for(uint64_t owner, uint64_t monitor, uint64_t object) {
    if (owner == vm_.structs.constant("ObjectMonitor::ANONYMOUS_OWNER")) {
      const uint64_t on_stack = vm_.field(monitor, "ObjectMonitor::_stack_locker");
      return on_stack != 0 ? threads_.with_stack_at(on_stack) : lightweight_owner_of(object);
    }
    if (vm_.structs.field("JavaThread::_monitor_owner_id")) return threads_.with_owner_id(owner);
    return threads_.all().contains(owner) ? owner : threads_.with_stack_at(owner);
  }

  uint64_t lightweight_owner_of(uint64_t object) {
    if (object == 0) return 0;
    if (!lightweight_owners_) lightweight_owners_ = read_lock_stacks();
    const auto found = lightweight_owners_->find(object);
    return found != lightweight_owners_->end() ? found->second : 0;
  }

  // By object. One that two threads seem to have locked has no owner.
  std::map<uint64_t, uint64_t> read_lock_stacks() {
    std::map<uint64_t, uint64_t> owners;
    for (const uint64_t thread : threads_.that_had_lock_stacks()) {
      for (const uint64_t entry : threads_.lock_stack_of(thread)) {
        for (const uint64_t object : heap_->objects_of_root(entry)) {
          uint64_t& owner = owners.try_emplace(object, thread).first->second;
          if (owner != thread) owner = 0;
        }
      }
    }
    return owners;
  }

  const VmReader& vm_;
  const JavaThreads& threads_;
  JavaHeap* heap_;
  std::optional<std::map<uint64_t, uint64_t>> lightweight_owners_;
};

// A thread that has to be read, or read again.
struct Unsettled {
  uint64_t thread = 0;
  int spoilt_readings = 0;
  uint64_t first_owner = 0;
};

// Keeps a wait if the next reading of its thread finds it again. To go on until two readings agree
// would piece together, from different moments, cycles that a busy program never had.
//
// Returns whether the thread has to be read again.
bool weigh(const Holding& holding, Unsettled& state, const JavaThreads& threads,
           std::vector<LockWait>& waits) {
  if (holding.is_spoilt && state.spoilt_readings++ < max_spoilt_readings) return true;
  if (holding.owner == 0) return false;
  if (state.first_owner == 0) {
    state.first_owner = holding.owner;
    return true;
  }
  if (holding.owner == state.first_owner) {
    waits.push_back(
        {threads.all().at(state.thread), threads.all().at(holding.owner), holding.lock});
  }
  return false;
}

}  // namespace

std::vector<LockWait> JavaLocks::waits() {
  const VmReader vm{host_.memory, structs_};
  JavaHeap heap(host_, structs_);
  const JavaThreads threads(vm);
  std::vector<Unsettled> unsettled;
  for (const auto& [thread, tid] : threads.all()) unsettled.push_back({thread});

  std::vector<LockWait> waits;
  while (!unsettled.empty()) {
    const std::optional<JavaHeap::Epoch> epoch = await_end_of_pause(heap);
    LockReading reading(vm, threads, epoch ? &heap : nullptr);
    std::vector<Holding> holdings;
    holdings.reserve(unsettled.size());
    for (const Unsettled& state : unsettled) holdings.push_back(reading.awaited_by(state.thread));
    const bool has_collected = heap.epoch() != epoch;
    auto holding = holdings.begin();
    for (Unsettled& state : std::exchange(unsettled, {})) {
      holding->is_spoilt |= has_collected && holding->has_other_blocker;
      if (weigh(*holding++, state, threads, waits)) unsettled.push_back(state);
    }
  }
  return waits;
}

// Empty if the pause goes on for too long.
std::optional<JavaHeap::Epoch> JavaLocks::await_end_of_pause(JavaHeap& heap) {
  std::optional<JavaHeap::Epoch> epoch = heap.epoch();
  while (!epoch && polls_left_ > 0) {
    std::this_thread::sleep_for(collector_poll_interval);
    epoch = heap.epoch();
    if (--polls_left_ == 0) {
      notify(
          fmt::format("some holders of Java locks may be missing, because process {} kept "
                      "collecting garbage",
                      host_.pid));
    }
  }
  return epoch;
}

}  // namespace pfx
