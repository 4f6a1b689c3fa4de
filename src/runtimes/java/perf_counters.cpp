#include "pfx/runtimes/java/perf_counters.hpp"

#include <algorithm>

namespace pfx {
namespace {

constexpr uint64_t max_perf_entries = 2048;
constexpr uint64_t max_counters_bytes = 256 << 10;
constexpr size_t max_counter_name_bytes = 64;

}  // namespace

PerfCounters::PerfCounters(VmFields& fields)
    : memory_(fields.memory()),
      prologue_(fields.required({"PerfMemory::_prologue"})),
      has_started_(fields.required({"PerfDataPrologue::accessible"})),
      first_entry_(fields.required({"PerfDataPrologue::entry_offset"})),
      entries_(fields.required({"PerfDataPrologue::num_entries"})),
      entry_length_(fields.required({"PerfDataEntry::entry_length"})),
      name_offset_(fields.required({"PerfDataEntry::name_offset"})),
      data_offset_(fields.required({"PerfDataEntry::data_offset"})) {}

void PerfCounters::find_new() {
  const uint64_t prologue = has_all_ ? 0 : prologue_.of();
  if (prologue == 0) return;
  const bool has_started = has_started_.of(prologue) != 0;
  if (entries_seen_ == 0) next_entry_ = prologue + first_entry_.of(prologue);
  const uint64_t count = std::min(entries_.of(prologue), max_perf_entries);
  for (; entries_seen_ < count; ++entries_seen_) {
    const uint64_t entry = next_entry_, data = data_offset_.of(entry);
    if (data == 0) return;  // it is being written
    addresses_.emplace(memory_.text(entry + name_offset_.of(entry), max_counter_name_bytes),
                       entry + data);
    next_entry_ += entry_length_.of(entry);
  }
  has_all_ = has_started;
}

std::optional<std::vector<uint64_t>> PerfCounters::values(
    std::initializer_list<std::string_view> names) const {
  std::vector<uint64_t> places;
  uint64_t first = UINT64_MAX, last = 0;
  for (const std::string_view name : names) {
    const auto found = addresses_.find(name);
    places.push_back(found != addresses_.end() ? found->second : 0);
    if (places.back() == 0) continue;
    first = std::min(first, places.back());
    last = std::max(last, places.back());
  }
  if (first > last) return places;
  if (last - first > max_counters_bytes) return std::nullopt;
  std::vector<std::byte> bytes(last - first + sizeof(uint64_t));
  if (!memory_.read_now(first, bytes)) return std::nullopt;
  for (uint64_t& place : places) {
    if (place != 0) place = load<uint64_t>(Bytes(bytes).subspan(place - first));
  }
  return places;
}

}  // namespace pfx
