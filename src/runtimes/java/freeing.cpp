#include "pfx/runtimes/java/freeing.hpp"

#include <algorithm>

namespace pfx {
namespace {

constexpr uint64_t max_perf_entries = 4096;
constexpr size_t max_counter_name_bytes = 40;
constexpr size_t max_watched_counters = 8;
// The sweeper starts once this part of the code cache has been discarded.
constexpr uint64_t sweeps_in_a_full_cache = 200;

}  // namespace

FreeingWatch::FreeingWatch(VmFields& fields)
    : memory_(fields.memory()),
      has_sweeper_(fields.version() < 20),
      code_start_(fields.required({"CodeCache::_low_bound"})),
      code_end_(fields.required({"CodeCache::_high_bound"})),
      prologue_(fields.required({"PerfMemory::_prologue"})),
      is_complete_(fields.required({"PerfDataPrologue::accessible"})),
      first_entry_(fields.required({"PerfDataPrologue::entry_offset"})),
      entries_(fields.required({"PerfDataPrologue::num_entries"})),
      entry_length_(fields.required({"PerfDataEntry::entry_length"})),
      name_offset_(fields.required({"PerfDataEntry::name_offset"})),
      data_offset_(fields.required({"PerfDataEntry::data_offset"})) {}

void FreeingWatch::look() {
  looked_ns_ = now_ns();
  memory_.forget();
  if (!has_all_counters_) find_counters();
  update();
}

// A JVM adds them while it starts.
void FreeingWatch::find_counters() {
  const uint64_t prologue = prologue_.of();
  if (prologue == 0) return;
  const bool is_complete = is_complete_.of(prologue) != 0;
  if (entries_seen_ == 0) next_entry_ = prologue + first_entry_.of(prologue);
  for (const uint64_t count = std::min(entries_.of(prologue), max_perf_entries);
       entries_seen_ < count; ++entries_seen_) {
    const uint64_t entry = next_entry_, length = entry_length_.of(entry);
    if (length == 0 || data_offset_.of(entry) == 0) return;
    add_counter(memory_.text(entry + name_offset_.of(entry), max_counter_name_bytes),
                entry + data_offset_.of(entry));
    next_entry_ += length;
  }
  has_all_counters_ = is_complete;
}

void FreeingWatch::add_counter(std::string_view name, uint64_t address) {
  if (counters_.size() >= max_watched_counters) return;
  if (name == "java.cls.unloadedClasses") {
    counters_.push_back({classes, address});
  } else if (name == "sun.gc.collector.1.invocations" || name == "sun.gc.collector.2.invocations") {
    // Collector 0 is that of the young generation, which frees no code.
    counters_.push_back({code, address});
  } else if (name == "sun.ci.nmethodSize" && has_sweeper_) {
    // Nothing counts the sweeps, but no more code is discarded than is compiled.
    counters_.push_back(
        {code, address, (code_end_.of() - code_start_.of()) / sweeps_in_a_full_cache + 1});
  }
}

bool FreeingWatch::update() {
  uint64_t word = 0;
  const auto read = [&](uint64_t address) {
    return memory_.read_now(address, std::as_writable_bytes(std::span(&word, 1)));
  };
  std::array<uint64_t, 2> sums{};
  bool is_counted = !counters_.empty();
  for (const Counter& counter : counters_) {
    is_counted = is_counted && read(counter.address);
    sums[counter.kind] += word / counter.step;
  }
  if (!is_counted && !read(code_start_.offset)) return false;
  last_alive_ns_ = now_ns();
  for (const Kind kind : {classes, code}) {
    if (!is_counted || sums[kind] != counts_[kind].value) {
      counts_[kind] = {sums[kind], last_alive_ns_};
    }
  }
  return true;
}

}  // namespace pfx
