#include "pfx/reports/final_report.hpp"
#include "pfx/formats/gap_lines.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

namespace pfx {

std::vector<std::string> aligned(const TextRows& rows, size_t numbers) {
  constexpr size_t widest = 64;  // one long cell must not push every row off the screen
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      if (row[column].size() <= widest)
        widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::vector<std::string> lines;
  for (const std::vector<std::string>& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t column = 0; column < row.size(); ++column) {
      line += column < numbers ? fmt::format("{:>{}}  ", row[column], widths[column])
                               : fmt::format("{:<{}}  ", row[column], widths[column]);
    }
  }
  return lines;
}

FinalReport::FinalReport(const ReportTools& tools, const FinalReportConfig& config,
                         CaptureNeeds::Calls needed)
    : output_(tools.output), config_(config), needed_(std::move(needed)) {}

void FinalReport::on_start(const TraceContext& context) {
  context_ = &context;
  if (config_.needs_children && !(context.start.header.flags & PFX_START_FOLLOWS)) {
    note_gap("child processes were not traced; record with -f");
  }
  note_filters();
}

void FinalReport::note_filters() {
  if (config_.syscall_limit != 0) note_gap("--syscall-limit may have ended the trace early");
  if (!needed_) return;
  const KernelFilter filter = config_.filter.lowered();
  bool hides_calls = filter.decides_at_exit() || !filter.is_exact;
  for (const pfx_gate gate : {PFX_GATE_NATIVE, PFX_GATE_COMPAT, PFX_GATE_X32}) {
    const std::optional<Abi> abi = abi_of_call(elf_machine(context_->host), gate);
    if (!abi || !filter.wants_syscall) continue;
    hides_calls |= std::ranges::any_of(syscalls_of(*abi), [&](const Syscall& syscall) {
      return !syscall.is_fault() && needed_(&syscall) &&
             !filter.wants_syscall(*abi, syscall.number, syscall.subcall);
    });
  }
  if (hides_calls) note_gap("a filter hides calls that this report needs");
}

void FinalReport::on_finish(const TraceEnd& end) {
  for (const GapText& gap : gaps_of(end)) {
    const bool matters =
        gap.gap == Gap::hidden_operations ? needs_operations() : needed_ || !gap.affects_only_calls;
    if (matters) note_gap(gap.reason);
  }
  output_.lift_limit();
  write_answer(end.time_ns);
  for (const std::string& reason : gaps_) write_gap(reason);
  output_.flush();
}

void FinalReport::write_gap(const std::string& reason) {
  write_gap_line(output_, config_.common.format, config_.name, reason);
}

size_t FinalReport::most_rows() const {
  constexpr size_t rows_on_a_screen = 40;
  return config_.row_limit.value_or(is_json() ? SIZE_MAX : rows_on_a_screen);
}

void FinalReport::write_line(std::string_view line) {
  output_.write(std::string(line.substr(0, line.find_last_not_of(' ') + 1)) + '\n');
}

JsonWriter& FinalReport::begin_json(std::string_view type) {
  json_.begin_line(type);
  return json_;
}

}  // namespace pfx
