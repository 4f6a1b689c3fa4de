#pragma once

#include <optional>
#include <unordered_map>

#include "pfx/runtimes/java/freeing.hpp"

namespace pfx {

// What has been read at each address of a JVM, and for which stretch of time that holds.
//
// A stack is decoded after it was copied, and by then a method in it may have been freed and its
// place given to another. So a value holds between two readings that agree, and before the first
// for as long as the JVM has freed nothing of its kind. Samples must come in the order of time.
//
// A Value has `==` and these:
//   bytes()       what it holds on the heap
//   is_permanent  nothing else was or will be at its address
//   has_serial()  the JVM has numbered it, so an equal one is the very same
template <typename Value>
class DatedCache {
 public:
  DatedCache(JvmMemory& memory, FreeingWatch& watch, FreeingWatch::Kind kind)
      : memory_(memory), watch_(watch), kind_(kind) {}

  // What was there at that time, or without one, what is there now. Null if that is unknown.
  // `read` gives an optional Value. The result lasts until the next call.
  template <typename Read>
  Value* find(uint64_t key, std::optional<uint64_t> at_ns, Read&& read) {
    if (kept_bytes_ > max_kept_bytes) {
      entries_.clear();
      kept_bytes_ = 0;
    }
    Entry& entry = entries_[key];
    const uint64_t time_ns = at_ns.value_or(watch_.looked_ns());
    if (!is_checked(entry, time_ns)) {
      const uint64_t failed_reads = memory_.failed_reads();
      std::optional<Value> value = read();
      if (memory_.failed_reads() != failed_reads) value.reset();
      if (!value && entry.value && !watch_.update()) {
        const bool is_recent = time_ns < watch_.last_alive_ns() + after_end_ns;
        if (!is_recent || !has_survived(entry)) return nullptr;
      } else {
        store(entry, std::move(value));
      }
    }
    if (!entry.value) return nullptr;
    return !at_ns || entry.value->is_permanent || entry.from_ns <= time_ns ? &*entry.value
                                                                           : nullptr;
  }

 private:
  static constexpr size_t max_kept_bytes = 16 << 20;
  // The counters miss some freeing, as of a class that an agent has redefined.
  static constexpr uint64_t recheck_ns = 250'000'000;
  // A JVM's last calls are decoded when it has ended, by what was read this long before them.
  static constexpr uint64_t after_end_ns = 1'000'000'000;

  struct Entry {
    std::optional<Value> value;
    uint64_t from_ns = 0;
    uint64_t checked_ns = 0;
    uint64_t used_ns = 0;  // the time of the sample for which it was last read
    bool was_replaced = false;
  };

  // What has been freed still reads as it did, so only its use shows that it is alive.
  bool has_survived(const Entry& entry) const {
    return entry.used_ns >= watch_.quiet_since_ns(kind_);
  }

  // Whether it was read after the latest freeing had had time to finish.
  bool is_undisturbed(const Entry& entry) const {
    return has_survived(entry) && entry.checked_ns >= watch_.noticed_ns(kind_) + recheck_ns;
  }

  bool is_checked(const Entry& entry, uint64_t time_ns) const {
    if (entry.checked_ns != 0 && time_ns <= entry.checked_ns) return true;
    return entry.value && (entry.value->is_permanent ||
                           (is_undisturbed(entry) && time_ns < entry.checked_ns + recheck_ns));
  }

  void store(Entry& entry, std::optional<Value> value) {
    const bool is_same = value && value == entry.value;
    // Where classes take turns at an address, this one may have been away in between.
    const bool continues =
        is_same && (value->has_serial() || !entry.was_replaced || is_undisturbed(entry));
    entry.checked_ns = watch_.looked_ns();
    entry.used_ns = watch_.sample_ns();
    if (continues) return;
    entry.was_replaced |= entry.value && !is_same;
    kept_bytes_ += sizeof entry + (value ? value->bytes() : 0);
    if (value && !value->is_permanent) {
      // The counters must be newer than the value. If it has just ended, those of a moment ago do.
      watch_.update();
      entry.from_ns = watch_.quiet_since_ns(kind_);
    }
    entry.value = std::move(value);
  }

  JvmMemory& memory_;
  FreeingWatch& watch_;
  FreeingWatch::Kind kind_;
  std::unordered_map<uint64_t, Entry> entries_;
  size_t kept_bytes_ = 0;
};

}  // namespace pfx
