#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

namespace pfx {

// One thread's latest events, kept to recognise those that overlapping recordings both hold.
//
// Each tracer reads the clock for itself, so their times differ. But all see a call's entry before
// any sees its exit, so the spans of one call intersect, and those of two syscalls never do.
class RecentEvents {
 public:
  struct Event {
    uint64_t digest = 0;  // of what every tracer sees alike
    uint64_t begin_ns = 0;
    uint64_t end_ns = 0;
    uint64_t recordings = 0;  // a bit for each that has told of it
  };

  // Whether another recording has told of it. Each of that one's events answers for only one.
  bool match(const Event& event) {
    for (auto seen = events_.rbegin(); seen != events_.rend(); ++seen) {
      if (seen->end_ns < event.begin_ns) break;
      if (seen->digest != event.digest || seen->begin_ns > event.end_ns ||
          (seen->recordings & event.recordings) != 0)
        continue;
      seen->recordings |= event.recordings;
      return true;
    }
    return false;
  }

  void add(const Event& event) {
    // The merge keeps the recordings within some microseconds of each other.
    constexpr size_t most_events = 256;
    if (events_.size() == most_events) events_.pop_front();
    events_.insert(std::ranges::upper_bound(events_, event.end_ns, {}, &Event::end_ns), event);
  }

 private:
  std::deque<Event> events_;  // by their ends
};

}  // namespace pfx
