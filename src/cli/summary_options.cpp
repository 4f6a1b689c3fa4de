#include <algorithm>

#include "pfx/base/values.hpp"
#include "pfx/base/words.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/options.hpp"
#include "pfx/summary/columns.hpp"

namespace pfx {
namespace {

SummaryColumn parse_column(std::string_view text, bool for_sorting) {
  std::string word(text);
  std::ranges::replace(word, '_', '-');
  std::vector<std::string_view> listed;
  for (const ColumnKind& kind : column_kinds()) {
    const auto column = static_cast<SummaryColumn>(&kind - column_kinds().data());
    if (column == SummaryColumn::nothing && !for_sorting) continue;
    for (const std::string_view name : split(kind.names)) {
      if (equal_ignoring_case(word, name)) return column;
    }
    listed.push_back(split(kind.names).front());
  }
  const std::string_view nearest = nearest_word(word, listed);
  throw BadValue("there is no column " + in_quotes(text) +
                 (nearest.empty() ? "; use " + join(listed, ", ")
                                  : "; did you mean " + in_quotes(nearest) + "?"));
}

std::vector<SummaryColumn> parse_columns(std::string_view text) {
  std::vector<SummaryColumn> columns;
  for (const std::string_view word : split(text)) {
    const SummaryColumn column = parse_column(word, false);
    if (std::ranges::count(columns, column)) {
      throw BadValue("the column " + in_quotes(word) + " is there twice; name it once");
    }
    columns.push_back(column);
  }
  if (columns.empty()) throw BadValue("expected columns, such as calls,errors,name");
  if (!std::ranges::count(columns, SummaryColumn::name)) columns.push_back(SummaryColumn::name);
  return columns;
}

SummaryKeys parse_keys(std::string_view text) {
  std::vector<std::string_view> names;
  for (const auto& [name, key] : summary_keys) names.push_back(name);
  std::vector<std::string_view> words = split(text);
  if (words.empty()) words.push_back(text);
  SummaryKeys keys;
  for (const std::string_view word : words) keys.add(summary_keys[parse_word(word, names)].second);
  return keys;
}

void check_byte_columns(const SummaryConfig& summary) {
  const auto counts_bytes = [](SummaryColumn column) {
    return column == SummaryColumn::bytes_read || column == SummaryColumn::bytes_written;
  };
  if (summary.by.counts_bytes()) return;
  if (counts_bytes(summary.sort_by) || std::ranges::any_of(summary.columns, counts_bytes)) {
    throw Error("only a summary by file or peer counts bytes; add --summary-by file");
  }
}

void check_time_columns(const SummaryConfig& summary) {
  if (summary.splits_time) return;
  if (is_part_of_time(summary.sort_by) || std::ranges::any_of(summary.columns, is_part_of_time)) {
    throw Error("only --why splits a call's time into CPU, run queue and sleep; add it");
  }
}

SummaryColumn top_order(SummaryColumn column) {
  using enum SummaryColumn;
  if (column == percent || column == wall_total) return total;
  if (column == wall_mean) return mean;
  for (const SummaryColumn shown : {calls, errors, total, mean, p99, name}) {
    if (column == shown) return column;
  }
  throw Error(
      "--top does not show that column; give -S calls, errors, time, avg-time, p99 or name");
}

void finish_top_options(Config& config) {
  SummaryConfig& summary = config.summary;
  if (summary.histogram || !summary.columns.empty() || !config.output.path.empty()) {
    throw Error("--top only draws on the terminal; leave out -U, -o and --histogram");
  }
  if (summary.by.has(SummaryBy::stack) || !summary.by.is_single()) {
    throw Error(
        "--top groups by one of thread, process, container, file and peer; leave it out for stacks "
        "or several keys");
  }
  if (summary.flat || summary.limit) {
    throw Error("--top has one row a group, and as many as fit; leave out --flat and --limit");
  }
  if (summary.by.empty()) summary.by = SummaryBy::thread;
  summary.sort_by = summary.sort_given ? top_order(summary.sort_by) : SummaryColumn::calls;
  if (summary.interval_ns == 0) summary.interval_ns = second_ns;
}

}  // namespace

void declare_summary_options(OptionTable& table, Config& config) {
  SummaryConfig& summary = config.summary;
  table.section("Summary");
  table.flag("-c,--summary-only", "print counts, errors and times by syscall instead of the calls",
             summary.summary_only);
  table.flag("-C,--summary", "print the calls, then their summary", summary.with_calls);
  table.value(
      "--summary-by", "thread|process|container|file|peer|stack",
      "print a table for each of these, or of several as in process,file; implies -c unless -C",
      [&summary](std::string_view text) { summary.by = parse_keys(text); });
  table.value("-S,--summary-sort-by", "COLUMN",
              "sort the summary by time (the default), calls, errors, name, another column, or "
              "nothing",
              [&summary](std::string_view text) {
                summary.sort_by = parse_column(text, true);
                summary.sort_given = true;
              });
  table.value("-U,--summary-columns", "COLUMNS",
              "choose from time-percent, total-time, min-time, max-time, avg-time, stddev, p50, "
              "p99, calls, errors, errnos, bytes-read, bytes-written, cpu-time, runq-time, "
              "sleep-time, io-time and name",
              [&summary](std::string_view text) { summary.columns = parse_columns(text); });
  table.flag("-w,--summary-wall-clock", "summarise wall-clock time, as is always done",
             summary.wall_clock_given);
  table.value("-O,--summary-syscall-overhead", "DURATION",
              "do nothing: there is no ptrace overhead to subtract",
              [](std::string_view text) { parse_duration(text, microsecond_ns, 0); });
  table.flag("--histogram", "draw each syscall's latency; implies -c unless -C", summary.histogram);
  table.value("--interval", "DURATION",
              "also print the summary so far this often; implies -c unless -C",
              [&summary](std::string_view text) {
                summary.interval_ns = parse_duration(text, second_ns, 50 * millisecond_ns);
              });
  table.flag("--top", "show the busiest threads and syscalls live, on the whole terminal",
             summary.top);
  table.flag("--flat", "with --summary-by, print one row for each group", summary.flat);
  table.value("--limit", "N|all", "show the first N groups, rows or suspects, and the rest as one",
              [&summary](std::string_view text) {
                summary.limit = equal_ignoring_case(trimmed(text), "all")
                                    ? SIZE_MAX
                                    : parse_number(text, 1, INT32_MAX);
              });
}

void finish_summary_options(Config& config) {
  SummaryConfig& summary = config.summary;
  summary.splits_time = config.details.time_split;
  config.ranks_by_calls = summary.sort_by == SummaryColumn::calls;
  if (summary.top) return finish_top_options(config);
  if (summary.summary_only && summary.with_calls) {
    throw Error("-c hides the calls and -C shows them; give only one");
  }
  const bool implied = !summary.by.empty() || summary.histogram || summary.interval_ns;
  if (implied && !summary.with_calls) summary.summary_only = true;

  if (summary.flat && summary.by.empty())
    throw Error("--flat prints a row for each group; add --summary-by");
  if (summary.flat && summary.histogram && config.format == Format::text) {
    throw Error("--flat has no room for --histogram; leave one out, or use --format json");
  }

  if (!summary.prints_summary()) {
    if (summary.limit && summary.reports.empty() && !config.lists_blocked()) {
      throw Error(
          "--limit shortens a summary or a report; to limit the calls, use --syscall-limit");
    }
    if (!summary.columns.empty()) throw Error("-U chooses a summary's columns; add -c or -C");
    if (summary.wall_clock_given) throw Error("-w applies to a summary; add -c or -C");
    if (summary.sort_given && config.format != Format::folded && !config.code.annotate) {
      config.warnings.emplace_back("-S has no effect without -c or -C");
    }
    return;
  }
  check_byte_columns(summary);
  check_time_columns(summary);
}

}  // namespace pfx
