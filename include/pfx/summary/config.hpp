#pragma once

#include <cstdint>
#include <vector>

namespace pfx {

enum class SummaryBy : uint8_t { syscall, thread, process, container, file, stack };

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
  name,
  nothing,  // only for sorting
};

// Which summaries to print, and how.
struct SummaryConfig {
  bool summary_only = false;  // -c; also set by the options that imply it, but not by --top
  bool with_calls = false;    // -C
  bool top = false;
  SummaryBy by = SummaryBy::syscall;
  SummaryColumn sort_by = SummaryColumn::total;
  std::vector<SummaryColumn> columns;  // -U; empty for the table's own
  bool histogram = false;
  uint64_t interval_ns = 0;  // of --top, how often it refreshes

  bool sort_given = false;
  bool wall_clock_given = false;

  bool prints_summary() const { return summary_only || with_calls; }
  bool hides_calls() const { return summary_only || top; }
};

}  // namespace pfx
