#include "pfx/runtimes/java/locks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/runtimes/java/lock_reader.hpp"

namespace pfx {
namespace {

constexpr std::chrono::milliseconds collector_poll_interval{1};
// Few enough to be read several times before a busy collector moves their objects again.
constexpr size_t threads_in_batch = 16;
constexpr int max_batch_readings = 100;
// Of one thread.
constexpr int max_spoilt_readings = 8;
constexpr int max_owner_changes = 16;
// Of three readings that find the same objects in the same places, the middle one is right: its
// objects were there before it began, and were still there after it ended.
constexpr int alike_readings_needed = 3;

// The readings of one thread so far.
class ThreadReadings {
 public:
  // Returns whether this reading can be believed.
  bool settles_with(const JavaHolding& holding, bool objects_may_have_moved) {
    alike_in_a_row_ = holding == last_ ? alike_in_a_row_ + 1 : 1;
    last_ = holding;
    if (!holding.is_spoilt) owner_changes_ += std::exchange(owner_, holding.owner) != holding.owner;
    if (objects_may_have_moved && alike_in_a_row_ < alike_readings_needed) return false;
    return !holding.is_spoilt || spoilt_++ == max_spoilt_readings;
  }
  // Its readings differ because its locks keep changing hands, so it has no wait to report.
  bool is_busy() const { return owner_changes_ > max_owner_changes; }
  bool seems_to_wait() const { return owner_ != 0; }

 private:
  JavaHolding last_;
  uint64_t owner_ = 0;  // in the last reading that was not spoilt
  int alike_in_a_row_ = 0;
  int owner_changes_ = 0;
  int spoilt_ = 0;
};

// One look at a JVM's threads, which gives only readings that no moving object has misled.
class LockLook {
 public:
  using Waiters = std::map<uint64_t, JavaHolding>;  // by JavaThread

  LockLook(JavaHeap& heap, JavaLockReader& reader, int& polls_left)
      : heap_(heap), reader_(reader), polls_left_(polls_left) {}

  Waiters waiters_among(std::span<const uint64_t> threads) {
    Waiters waiters;
    while (!threads.empty()) {
      const auto batch = threads.first(std::min(threads.size(), threads_in_batch));
      read_batch({batch.begin(), batch.end()}, waiters);
      threads = threads.subspan(batch.size());
    }
    return waiters;
  }
  bool has_given_up() const { return has_given_up_; }

 private:
  void read_batch(std::vector<uint64_t> unsettled, Waiters& waiters) {
    std::map<uint64_t, ThreadReadings> readings;
    for (int count = 0; count < max_batch_readings && !unsettled.empty(); ++count) {
      const std::optional<uint32_t> epoch = await_end_of_pause();
      const std::vector<JavaHolding> holdings = reader_.read(unsettled, epoch ? &heap_ : nullptr);
      const bool may_have_moved =
          epoch && (heap_.moves_objects_between_pauses() || heap_.epoch() != epoch);
      auto next = holdings.begin();
      for (const uint64_t thread : std::exchange(unsettled, {})) {
        const JavaHolding& holding = *next++;
        if (!readings[thread].settles_with(holding, may_have_moved)) {
          if (!readings[thread].is_busy()) unsettled.push_back(thread);
        } else if (holding.owner != 0) {
          waiters[thread] = holding;
        }
      }
    }
    for (const uint64_t thread : unsettled) has_given_up_ |= readings[thread].seems_to_wait();
  }

  // Empty if the pause goes on for too long.
  std::optional<uint32_t> await_end_of_pause() {
    std::optional<uint32_t> epoch = heap_.epoch();
    for (; !epoch && polls_left_ > 0; --polls_left_) {
      std::this_thread::sleep_for(collector_poll_interval);
      epoch = heap_.epoch();
    }
    has_given_up_ |= !epoch;
    return epoch;
  }

  JavaHeap& heap_;
  JavaLockReader& reader_;
  int& polls_left_;
  bool has_given_up_ = false;
};

template <typename Value>
std::vector<uint64_t> threads_in(const std::map<uint64_t, Value>& by_thread) {
  std::vector<uint64_t> threads;
  threads.reserve(by_thread.size());
  for (const auto& [thread, value] : by_thread) threads.push_back(thread);
  return threads;
}

}  // namespace

std::vector<LockWait> JavaLocks::waits() {
  const VmReader vm{host_.memory, structs_};
  JavaHeap heap(host_, structs_);
  const JavaThreads threads(vm);
  JavaLockReader reader(vm, threads);
  LockLook look(heap, reader, polls_left_);

  // A wait is kept if the second pass finds it again. To go on until two passes agree would piece
  // together, from different moments, cycles that a busy program never had.
  const LockLook::Waiters first = look.waiters_among(threads_in(threads.all()));
  std::vector<LockWait> waits;
  for (const auto& [thread, holding] : look.waiters_among(threads_in(first))) {
    if (holding.owner != first.at(thread).owner) continue;
    waits.push_back({threads.all().at(thread), threads.all().at(holding.owner), holding.lock});
  }
  if (look.has_given_up() && !std::exchange(has_warned_, true)) {
    notify(fmt::format(
        "some holders of Java locks may be missing, because process {} kept collecting garbage",
        host_.pid));
  }
  return waits;
}

}  // namespace pfx
