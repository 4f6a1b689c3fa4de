#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace pfx {

enum class SummaryBy : uint8_t { syscall, thread, process, container, file, peer, stack };

inline constexpr std::pair<std::string_view, SummaryBy> summary_keys[] = {
    {"thread", SummaryBy::thread},       {"process", SummaryBy::process},
    {"container", SummaryBy::container}, {"file", SummaryBy::file},
    {"peer", SummaryBy::peer},           {"stack", SummaryBy::stack}};

// The keys of --summary-by. With none, all calls are in one group.
class SummaryKeys {
 public:
  SummaryKeys(SummaryBy key = SummaryBy::syscall) : first_(key), bits_(bit(key)) {}

  void add(SummaryBy key) { *this = empty() ? key : SummaryKeys(first_, bits_ | bit(key)); }
  bool has(SummaryBy key) const { return bits_ & bit(key); }
  bool empty() const { return first_ == SummaryBy::syscall; }
  bool is_single() const { return bits_ == bit(first_); }
  SummaryBy first() const { return first_; }
  bool counts_bytes() const { return has(SummaryBy::file) || has(SummaryBy::peer); }
  // Whether a call's group depends on more than who made it, so that the kernel cannot count it.
  bool looks_into_calls() const { return counts_bytes() || has(SummaryBy::stack); }

 private:
  SummaryKeys(SummaryBy first, unsigned bits) : first_(first), bits_(bits) {}
  static unsigned bit(SummaryBy key) { return 1U << static_cast<unsigned>(key); }

  SummaryBy first_;
  unsigned bits_;
};

enum class SummaryColumn : uint8_t {
  percent,
  total,
  min,
  max,
  mean,
  // The four above, under the headings that strace gives them beside its CPU times.
  wall_total,
  wall_min,
  wall_max,
  wall_mean,
  stddev,
  p50,
  p99,
  calls,
  errors,
  errnos,
  bytes_read,
  bytes_written,
  // The parts of the total time, under --why.
  cpu,
  run_queue,
  sleep,
  io,
  name,
  nothing,  // only for sorting
};

inline bool is_part_of_time(SummaryColumn column) {
  return column >= SummaryColumn::cpu && column <= SummaryColumn::io;
}

// Which summaries to print, and how.
struct SummaryConfig {
  bool summary_only = false;  // -c; also set by the options that imply it, but not by --top
  bool with_calls = false;    // -C
  bool top = false;
  SummaryKeys by;
  bool flat = false;
  std::optional<size_t> limit;            // --limit; SIZE_MAX for "all"
  std::vector<std::string_view> reports;  // --report, by their names in the table of reports
  bool reports_show_stacks = false;
  SummaryColumn sort_by = SummaryColumn::total;
  std::vector<SummaryColumn> columns;  // -U; empty for the table's own
  bool histogram = false;
  bool splits_time = false;  // --why
  uint64_t interval_ns = 0;  // of --top, how often it refreshes

  bool sort_given = false;
  bool wall_clock_given = false;

  bool prints_summary() const { return summary_only || with_calls; }
  bool hides_calls() const { return summary_only || top || !reports.empty(); }
  bool shows_stacks() const { return by.has(SummaryBy::stack) || reports_show_stacks; }
};

}  // namespace pfx
