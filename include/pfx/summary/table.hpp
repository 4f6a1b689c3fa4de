#pragma once

#include <span>
#include <string>

#include <functional>
#include <string_view>
#include "pfx/summary/model.hpp"

namespace pfx {

enum class TableStyle : uint8_t {
  strace,   // its headings, units and widths
  precise,  // times to the nanosecond, since most calls take less than a microsecond
};

// Lines of one ABI under their headings, with their total.
std::string summary_table(std::span<const SummaryLine> lines,
                          std::span<const SummaryColumn> columns, TableStyle style);

// A row for each group, named in the last column under `heading`, and their total.
std::string flat_table(std::span<const SummaryGroup> groups, std::span<const SummaryColumn> columns,
                       std::string_view heading,
                       const std::function<std::string(const GroupKey&)>& label_of);

// One bar for each doubling of latency. Empty if no call was timed.
std::string latency_chart(const CallStats& stats);

// Three digits and a unit: "840 ns", "12.5 ms".
std::string brief_duration(uint64_t nanoseconds);

}  // namespace pfx
