#pragma once

#include <cstdint>
#include <vector>

namespace pfx {

class OptionTable;
struct Config;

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
  // Set where the kernel would count calls that the trace leaves out, or has not counted at all.
  bool counts_stream = false;

  bool sort_given = false;
  bool wall_clock_given = false;

  bool prints_summary() const { return summary_only || with_calls; }
  bool hides_calls() const { return summary_only || top; }

  // What capture must provide.
  bool needs_descriptors() const { return by == SummaryBy::file; }
  bool needs_stacks() const { return by == SummaryBy::stack; }
  bool needs_container_names() const { return by == SummaryBy::container || top; }
  bool needs_stream() const {
    return (prints_summary() || top) && (counts_stream || needs_descriptors() || needs_stacks());
  }
  bool needs_kernel_rows() const { return (prints_summary() || top) && !needs_stream(); }
};

void declare_summary_options(OptionTable& table, Config& config);
// Runs once every option has been read. Throws Error at a combination that cannot work.
void finish_summary_options(Config& config);

}  // namespace pfx
