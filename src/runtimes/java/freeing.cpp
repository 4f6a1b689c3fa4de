#include "pfx/runtimes/java/freeing.hpp"

#include <algorithm>

namespace pfx {
namespace {

// The sweeper starts once this part of the code cache has been discarded.
constexpr uint64_t sweeps_in_a_full_cache = 200;
// A count does not tell when it grew. Sweeps from before the first look are taken to be this old,
// since otherwise compiled frames would be unknown just after every attach.
constexpr uint64_t age_of_first_sweeps_ns = 1'000'000'000;

}  // namespace

FreeingWatch::FreeingWatch(VmFields& fields)
    : memory_(fields.memory()),
      has_sweeper_(fields.version() < 20),
      code_start_(fields.required({"CodeCache::_low_bound"})),
      code_end_(fields.required({"CodeCache::_high_bound"})),
      heap_(fields.required({"Universe::_collectedHeap"})),
      collections_(fields.required({"CollectedHeap::_total_collections"})),
      counters_(fields) {}

void FreeingWatch::catch_up(uint64_t sample_ns) {
  sample_ns_ = sample_ns;
  if (sample_ns <= looked_ns_) return;
  looked_ns_ = now_ns();
  has_ended_ = false;  // the file server may only have been slow
  memory_.forget();
  counters_.find_new();
  update();
}

bool FreeingWatch::update() {
  if (has_ended_) return false;
  const uint64_t began_ns = now_ns();
  const std::optional<Counts> counts = read_counts();
  has_ended_ = !counts && !memory_.value_now<uint64_t>(code_start_.offset);
  if (has_ended_) return false;
  if (counts) {
    compare(*counts);
  } else {
    latest_.fill({now_ns(), now_ns()});
  }
  last_alive_ns_ = began_ns;
  return true;
}

void FreeingWatch::compare(const Counts& counts) {
  const uint64_t time_ns = now_ns();
  const auto note = [&](Kind kind, uint64_t began_ns) {
    latest_[kind] = {std::max(quiet_since_ns(kind), began_ns), time_ns};
  };
  if (counts.collection != counts_.collection) {
    collected_ns_ = std::min(std::max(time_of_collection(counts), last_alive_ns_), time_ns);
    note(code, collected_ns_);
  }
  // Classes are counted some time after the collection that found them dead has begun.
  if (counts.unloaded_classes != counts_.unloaded_classes) note(classes, collected_ns_);
  if (counts.sweeps != counts_.sweeps) {
    const uint64_t swept_ns =
        time_ns - (last_alive_ns_ == 0 ? std::min(time_ns, age_of_first_sweeps_ns) : 0);
    // Code that was on a stack outlives the next sweep, and only a later one can free it.
    note(code, counts.sweeps == counts_.sweeps + 1 ? swept_ns_ : swept_ns);
    swept_ns_ = swept_ns;
  }
  counts_ = counts;
}

std::optional<FreeingWatch::Counts> FreeingWatch::read_counts() {
  if (counters_.empty()) {
    const auto count = memory_.value_now<uint32_t>(heap_.of() + collections_.offset);
    if (!count) return std::nullopt;
    return Counts{.unloaded_classes = *count, .collection = *count};
  }
  // Collector 0 is that of the young generation.
  const auto values = counters_.values(
      {"java.cls.unloadedClasses", "sun.gc.collector.1.lastEntryTime",
       "sun.gc.collector.2.lastEntryTime", "sun.ci.nmethodSize", "sun.rt.createVmBeginTime"});
  if (!values) return std::nullopt;
  // Nothing counts the sweeps, but no more code is discarded than is compiled.
  const uint64_t swept_bytes = (code_end_.of() - code_start_.of()) / sweeps_in_a_full_cache + 1;
  return Counts{.unloaded_classes = values->at(0),
                .collection = std::max(values->at(1), values->at(2)),
                .sweeps = has_sweeper_ ? values->at(3) / swept_bytes : 0,
                .started_ms = values->at(4)};
}

// The JVM's clock starts just before it notes the time of day, so the result is a little late.
uint64_t FreeingWatch::time_of_collection(const Counts& counts) const {
  if (counts.started_ms == 0) return UINT64_MAX;
  return (counts.started_ms + 1) * 1'000'000 - clock_.read_wall_clock().realtime_offset_ns +
         counts.collection;
}

}  // namespace pfx
