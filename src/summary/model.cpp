#include "pfx/summary/model.hpp"

#include <algorithm>
#include <tuple>

namespace pfx {
namespace {

auto fields_of(const GroupKey& key) {
  return std::tie(key.tid, key.pid, key.container, key.file, key.stack);
}

}  // namespace

uint64_t column_value(const CallStats& stats, SummaryColumn column) {
  switch (column) {
    case SummaryColumn::percent:
    case SummaryColumn::total:
    case SummaryColumn::wall_total:
      return stats.total_ns;
    case SummaryColumn::min:
    case SummaryColumn::wall_min:
      return stats.min_ns;
    case SummaryColumn::max:
    case SummaryColumn::wall_max:
      return stats.max_ns;
    case SummaryColumn::mean:
    case SummaryColumn::wall_mean:
      return stats.mean_ns();
    case SummaryColumn::stddev:
      return stats.stddev_ns();
    case SummaryColumn::p50:
      return stats.percentile_ns(50);
    case SummaryColumn::p99:
      return stats.percentile_ns(99);
    case SummaryColumn::calls:
      return stats.calls;
    case SummaryColumn::errors:
    case SummaryColumn::errnos:
      return stats.errors;
    case SummaryColumn::bytes_read:
      return stats.bytes_read;
    case SummaryColumn::bytes_written:
      return stats.bytes_written;
    case SummaryColumn::name:
    case SummaryColumn::nothing:
      break;
  }
  return 0;
}

void sort_summary(Summary& summary, SummaryColumn column) {
  const bool by_name = column == SummaryColumn::name;
  // Negative if `a` goes first: the larger value does.
  const auto order = [column](const CallStats& a, const CallStats& b) {
    return column_value(b, column) <=> column_value(a, column);
  };
  for (SummaryGroup& group : summary.groups) {
    std::ranges::sort(group.lines, [&](const SummaryLine& a, const SummaryLine& b) {
      if (a.abi != b.abi) return a.abi < b.abi;
      const auto first = by_name ? a.name <=> b.name : order(a.stats, b.stats);
      return std::is_neq(first) ? std::is_lt(first) : a.position < b.position;
    });
  }
  std::ranges::sort(summary.groups, [&](const SummaryGroup& a, const SummaryGroup& b) {
    auto first = by_name ? a.key.comm <=> b.key.comm : order(a.total, b.total);
    if (std::is_eq(first)) first = fields_of(a.key) <=> fields_of(b.key);
    return std::is_neq(first) ? std::is_lt(first) : a.serial < b.serial;
  });
}

}  // namespace pfx
