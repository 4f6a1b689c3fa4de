#include "pfx/runtimes/java/locks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>

#include "pfx/base/error.hpp"
#include "pfx/runtimes/java/heap.hpp"
#include "pfx/runtimes/java/threads.hpp"

namespace pfx {
namespace {

constexpr std::chrono::seconds longest_wait_for_collector{1};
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
  bool is_spoilt = false;  // by a reference that led to no object
};

// One reading of some threads, within one epoch of the heap.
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
    const uint64_t owner = heap_->reference(blocker, exclusive_owner);
    if (owner == 0) return {};
    return {heap_->number<uint64_t>(owner, vm_thread), heap_->describe(blocker).value_or("a lock")};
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
    return {owner_of(monitor, object), lock.value_or("a monitor")};
  }

  // A monitor is made by the first thread that has to wait, which does not know the owner. It can
  // only note where on its stack the owner keeps the lock, or else that the owner is anonymous.
  uint64_t owner_of(uint64_t monitor, uint64_t object) {
    const uint64_t owner = vm_.field(monitor, "ObjectMonitor::_owner");
    if (owner == 0) return 0;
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

// Keeps a wait if the next reading of its thread finds it again. To go on until two readings agree
// would piece together, from different moments, cycles that a busy program never had.
class LockInquiry {
 public:
  LockInquiry(const RuntimeHost& host, const VmStructs& structs)
      : vm_{host.memory, structs}, heap_(host, structs), threads_(vm_) {
    for (const auto& [thread, tid] : threads_.all()) unsettled_.push_back({thread});
  }

  // Returns false if it gave up because of the collector.
  bool settle_with_heap() {
    std::chrono::steady_clock::duration lost{};
    for (size_t batch = unsettled_.size(); !unsettled_.empty();) {
      const auto began = std::chrono::steady_clock::now();
      if (const std::optional<JavaHeap::Epoch> epoch = heap_.epoch()) {
        const std::vector<Holding> holdings = read_next(batch, &heap_);
        const bool is_sound = heap_.epoch() == epoch;
        // As many threads at a time as fit between two collections.
        batch = is_sound ? holdings.size() * 2 : (holdings.size() + 1) / 2;
        if (is_sound) {
          settle_next(holdings);
          continue;
        }
      }
      std::this_thread::sleep_for(collector_poll_interval);
      lost += std::chrono::steady_clock::now() - began;
      if (lost > longest_wait_for_collector) return false;
    }
    return true;
  }

  void settle_without_heap() {
    while (!unsettled_.empty()) {
      vm_.memory.forget();
      settle_next(read_next(unsettled_.size(), nullptr));
    }
  }

  const std::vector<LockWait>& waits() const { return waits_; }

 private:
  struct Unsettled {
    uint64_t thread = 0;
    int spoilt_readings = 0;
    uint64_t first_owner = 0;
  };

  std::vector<Holding> read_next(size_t count, JavaHeap* heap) {
    LockReading reading(vm_, threads_, heap);
    std::vector<Holding> holdings(std::min(count, unsettled_.size()));
    for (size_t i = 0; i < holdings.size(); ++i) {
      holdings[i] = reading.awaited_by(unsettled_[i].thread);
    }
    return holdings;
  }

  void settle_next(const std::vector<Holding>& holdings) {
    for (const auto& [owner, lock, is_spoilt] : holdings) {
      Unsettled next = unsettled_.front();
      unsettled_.pop_front();
      if (is_spoilt && next.spoilt_readings++ < max_spoilt_readings) {
        unsettled_.push_back(next);
      } else if (owner != 0 && next.first_owner == 0) {
        next.first_owner = owner;
        unsettled_.push_back(next);
      } else if (owner != 0 && owner == next.first_owner) {
        waits_.push_back({threads_.all().at(next.thread), threads_.all().at(owner), lock});
      }
    }
  }

  VmReader vm_;
  JavaHeap heap_;
  JavaThreads threads_;
  std::deque<Unsettled> unsettled_;
  std::vector<LockWait> waits_;
};

}  // namespace

std::vector<LockWait> JavaLocks::waits() {
  LockInquiry inquiry(host_, structs_);
  if (!has_given_up_on_heap_ && !inquiry.settle_with_heap()) {
    has_given_up_on_heap_ = true;
    notify(fmt::format(
        "some holders of Java locks may be missing, because process {} kept collecting garbage",
        host_.pid));
  }
  inquiry.settle_without_heap();
  return inquiry.waits();
}

}  // namespace pfx
