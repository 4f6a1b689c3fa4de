#include "pfx/runtimes/java/freeing.hpp"

#include <algorithm>

namespace pfx {
namespace {

// The sweeper starts once this part of the code cache has been discarded.
constexpr uint64_t sweeps_in_a_full_cache = 200;
// A count does not tell when it grew. What was counted before the first look is taken to be this
// old, since otherwise no sample from just after an attach could be used.
constexpr uint64_t age_of_first_counts_ns = 1'000'000'000;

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
  if (sample_ns <= looked_ns_) return;
  looked_ns_ = now_ns();
  memory_.forget();
  counters_.find_new();
  update();
}

bool FreeingWatch::update() {
  const uint64_t began_ns = now_ns();
  const std::optional<Counts> counts = read_counts();
  if (!counts && !memory_.value_now<uint64_t>(code_start_.offset)) return false;
  const uint64_t end_ns = now_ns();
  const uint64_t counted_ns =
      end_ns - (last_alive_ns_ == 0 ? std::min(end_ns, age_of_first_counts_ns) : 0);
  const auto note = [&](Kind kind, uint64_t time_ns) {
    latest_[kind] = {std::max(quiet_since_ns(kind), time_ns), end_ns};
  };
  if (!counts) {
    latest_.fill({end_ns, end_ns});
  } else {
    if (counts->collection != counts_.collection) {
      collected_ns_ = counters_.empty()
                          ? counted_ns
                          : std::clamp(time_of(counts->collection), last_alive_ns_, end_ns);
      note(code, collected_ns_);
    }
    if (counts->unloaded_classes != counts_.unloaded_classes) note(classes, collected_ns_);
    if (counts->sweeps != counts_.sweeps) note(code, counted_ns);
    counts_ = *counts;
  }
  last_alive_ns_ = began_ns;
  return true;
}

std::optional<FreeingWatch::Counts> FreeingWatch::read_counts() {
  if (counters_.empty()) {
    const auto count = memory_.value_now<uint32_t>(heap_.of() + collections_.offset);
    if (!count) return std::nullopt;
    return Counts{*count, *count};
  }
  // The order matters: classes are counted after the collection that found them dead has begun.
  const auto unloaded = counters_.value("java.cls.unloadedClasses");
  // Collector 0 is that of the young generation.
  const auto full = counters_.value("sun.gc.collector.1.lastEntryTime");
  const auto concurrent = counters_.value("sun.gc.collector.2.lastEntryTime");
  // Nothing counts the sweeps, but no more code is discarded than is compiled.
  const auto compiled = has_sweeper_ ? counters_.value("sun.ci.nmethodSize") : 0;
  if (!unloaded || !full || !concurrent || !compiled) return std::nullopt;
  const uint64_t swept_bytes = (code_end_.of() - code_start_.of()) / sweeps_in_a_full_cache + 1;
  return Counts{*unloaded, std::max(*full, *concurrent), *compiled / swept_bytes};
}

// The JVM's clock starts just before it notes the time of day, so the result is a little late.
uint64_t FreeingWatch::time_of(uint64_t jvm_ns) {
  const uint64_t started_ms = counters_.value("sun.rt.createVmBeginTime").value_or(0);
  if (started_ms == 0) return UINT64_MAX;
  return (started_ms + 1) * 1'000'000 - clock_.read_wall_clock().realtime_offset_ns + jvm_ns;
}

}  // namespace pfx
