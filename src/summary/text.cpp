#include "pfx/summary/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/output/output.hpp"
#include "pfx/summary/table.hpp"

namespace pfx {
namespace {

using Lines = std::span<const SummaryLine>;

std::vector<SummaryColumn> default_columns(SummaryBy by) {
  using enum SummaryColumn;
  if (by == SummaryBy::syscall) return {percent, total, mean, calls, errors, name};
  if (by == SummaryBy::file) {
    return {name, calls, errors, bytes_read, bytes_written, total, mean, max, p50, p99, errnos};
  }
  return {name, calls, errors, total, min, mean, max, stddev, p50, p99, errnos};
}

std::vector<Lines> split_by_abi(Lines lines) {
  std::vector<Lines> parts;
  while (!lines.empty()) {
    const auto count = std::ranges::count(lines, lines.front().abi, &SummaryLine::abi);
    parts.push_back(lines.first(count));
    lines = lines.subspan(count);
  }
  return parts;
}

std::string thread_title(uint32_t tid, std::string_view comm) {
  return fmt::format("thread {} ({})", tid, printable(comm));
}

std::string group_heading(const GroupKey& key, Abi abi) {
  const std::string comm = key.comm.value_or("");
  std::string title = "outside containers";
  if (key.tid && key.pid) {
    title = fmt::format("{} of process {}", thread_title(*key.tid, comm), *key.pid);
  } else if (key.pid) {
    title = fmt::format("process {} ({})", *key.pid, printable(comm));
  } else if (key.container) {
    title = "container " + printable(*key.container);
  } else if (key.file) {
    title = "file " + printable(*key.file);
  } else if (key.stack) {
    title = key.stack->empty() ? "no stack" : "stack";
  }
  std::string heading = fmt::format("{}, {}:\n", title, abi_name(abi));
  for (std::string_view frames = key.stack ? *key.stack : std::string_view(); !frames.empty();) {
    const std::string_view frame = frames.substr(0, frames.find('\n'));
    heading += fmt::format(" > {}\n", printable(frame));
    frames.remove_prefix(std::min(frame.size() + 1, frames.size()));
  }
  return heading;
}

std::string latency_charts(Lines lines, bool names_abi) {
  std::string text;
  for (const SummaryLine& line : lines) {
    const CallStats& stats = line.stats;
    if (stats.timed_calls == 0) continue;
    const std::string abi = names_abi ? fmt::format(" ({})", abi_name(line.abi)) : "";
    text += fmt::format("\nLatency of {}{}: p50 {}, p99 {}, max {}\n", line.name, abi,
                        brief_duration(stats.percentile_ns(50)),
                        brief_duration(stats.percentile_ns(99)), brief_duration(stats.max_ns));
    text += latency_chart(stats);
  }
  return text;
}

double seconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

}  // namespace

SummaryText::SummaryText(SummaryConfig config, Output& output)
    : config_(std::move(config)), output_(output) {
  if (config_.columns.empty()) config_.columns = default_columns(config_.by.first());
}

void SummaryText::render(const Summary& summary) {
  if (summary.is_final) output_.lift_limit();
  if (!summary.is_final || has_written_) {
    write_paragraph(fmt::format("{} after {:.3f} s:\n",
                                summary.is_final ? "Final summary" : "Summary",
                                seconds(summary.elapsed_ns)));
  }
  if (summary.by == SummaryBy::syscall) {
    write_strace_tables(summary);
  } else {
    write_groups(summary);
  }
  write_footnotes(summary);
  output_.flush();
}

void SummaryText::write_paragraph(const std::string& text) {
  output_.write(std::exchange(has_written_, true) ? '\n' + text : text);
}

void SummaryText::write_strace_tables(const Summary& summary) {
  if (summary.groups.empty()) return;
  const std::vector<Lines> parts = split_by_abi(summary.groups.front().lines);
  std::string text;
  for (const Lines lines : parts) {
    const Abi abi = lines.front().abi;
    if (pointer_size(abi) == 4) {
      text += fmt::format("System call usage summary for {} mode:\n",
                          abi == Abi::x32 ? "x32" : "32 bit");
    }
    text += summary_table(lines, config_.columns, TableStyle::strace);
  }
  if (config_.histogram) {
    for (const Lines lines : parts)
      text += latency_charts(lines, lines.front().abi != summary.host);
  }
  output_.write(text);
  has_written_ = true;
}

void SummaryText::write_groups(const Summary& summary) {
  for (const SummaryGroup& group : summary.groups) {
    for (const Lines lines : split_by_abi(group.lines)) {
      write_paragraph(group_heading(group.key, lines.front().abi) +
                      summary_table(lines, config_.columns, TableStyle::precise));
      if (config_.histogram) output_.write(latency_charts(lines, false));
    }
  }
}

// No line here begins with a number or ends in a syscall's name, as the rows of a table do.
void SummaryText::write_footnotes(const Summary& summary) {
  const bool shows_percentiles =
      config_.histogram || std::ranges::any_of(config_.columns, [](SummaryColumn column) {
        return column == SummaryColumn::p50 || column == SummaryColumn::p99;
      });
  if (shows_percentiles && !summary.groups.empty()) {
    write_paragraph(fmt::format("Percentiles are within {}% of the true value.\n",
                                100 * CallStats::percentile_error));
  }
  if (!summary.blocked.empty()) write_paragraph("Still blocked:\n");
  for (const BlockedCall& call : summary.blocked) {
    output_.write(fmt::format("  {} in {} for {}{:.3f} s\n", thread_title(call.tid, call.comm),
                              call.name, call.entry_seen ? "" : "at least ",
                              seconds(call.waited_ns)));
    for (std::string_view rest = call.stack ? std::string_view(*call.stack) : ""; !rest.empty();) {
      const std::string_view frame = rest.substr(0, rest.find('\n'));
      output_.write(fmt::format("   > {}\n", printable(frame)));
      rest.remove_prefix(std::min(rest.size(), frame.size() + 1));
    }
  }
  if (summary.uncounted_calls) {
    write_paragraph(fmt::format("Not counted: {} lost call{}\n", summary.uncounted_calls,
                                summary.uncounted_calls == 1 ? "" : "s"));
  }
}

}  // namespace pfx
