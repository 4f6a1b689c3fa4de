// --report failures: what failed for good, and how processes died.
#include <fmt/core.h>

#include <algorithm>

#include "pfx/failures/failure_log.hpp"
#include "pfx/failures/wording.hpp"
#include "pfx/reports/final_report.hpp"

namespace pfx {
namespace {

constexpr size_t deaths_on_a_screen = 8;
constexpr size_t failures_on_a_screen = 20;

// What sigreturn returns is the interrupted code's register, and no result.
bool can_fail(const Syscall* syscall) {
  return syscall == nullptr || !(syscall->is_fault() || syscall->has(Trait::restores_registers));
}

class FailuresReport final : public FinalReport {
 public:
  FailuresReport(const ReportTools& tools, const FinalReportConfig& config,
                 CaptureNeeds::Calls needed)
      : FinalReport(tools, config, std::move(needed)),
        frames_(tools.frames),
        log_(config.common.payload_limit(PFX_ERROR_OUTPUT_BYTES)) {}

  void on_thread(const Thread& thread, const Thread* parent, uint64_t /*time_ns*/) override {
    log_.add_thread(thread, parent);
  }
  void on_call(const Call& call) override { log_.add_call(call); }
  void on_signal(const Signal& signal) override { log_.add_signal(signal, context()); }
  void on_other_record(const pfx_header& header, Bytes record) override {
    log_.add_record(context().find_thread(header.tid), header, record);
  }
  void on_thread_end(const ThreadEnd& end) override { log_.end_thread(end); }

 private:
  void write_answer(uint64_t end_ns) override;
  void choose_rows();
  void note_gaps();
  void write_failures();
  void write_deaths();
  void write_left_out();

  const FrameTable& frames_;
  FailureLog log_;
  std::vector<const Failure*> failures_;
  std::vector<const Death*> deaths_;
  size_t optional_rows_ = 0;  // these three are not shown
  size_t further_rows_ = 0;
  size_t further_deaths_ = 0;
};

void FailuresReport::choose_rows() {
  failures_ = log_.failures().ranked();
  deaths_ = log_.deaths().ranked();
  if (!deaths_.empty() && deaths_.front()->is_explained()) {
    const auto cause =
        std::ranges::find(failures_, deaths_.front()->last_failure->key(), &Failure::key);
    if (cause != failures_.end()) std::rotate(failures_.begin(), cause, cause + 1);
  }
  const bool fits_screen = !is_json() && !config().row_limit;
  if (fits_screen) optional_rows_ = std::erase_if(failures_, std::mem_fn(&Failure::is_optional));
  const auto cut = [&](auto& rows, size_t on_a_screen) {
    const size_t all = rows.size();
    rows.resize(std::min(all, fits_screen ? on_a_screen : most_rows()));
    return all - rows.size();
  };
  further_rows_ = cut(failures_, failures_on_a_screen);
  further_deaths_ = cut(deaths_, deaths_on_a_screen);
}

void FailuresReport::write_failures() {
  TextRows rows{{"COUNT", "ERROR", "PROCESS", "CALL", "CAUSE"}};
  for (const Failure* failure : failures_) {
    if (is_json()) {
      write_fields(begin_json("failure"), *failure);
      end_json();
    } else {
      rows.push_back(cells_of(*failure));
    }
  }
  if (rows.size() == 1) return;
  for (const std::string& line : aligned(rows, 1)) write_line(line);
}

void FailuresReport::write_deaths() {
  for (const Death* death : deaths_) {
    if (is_json()) {
      write_fields(begin_json("death"), *death, frames_);
      end_json();
    } else {
      for (const std::string& line : lines_of(*death, frames_)) write_line(line);
    }
  }
}

void FailuresReport::write_left_out() {
  struct Part {
    std::string_view key, singular, plural;
    uint64_t count;
  };
  const LeftOut& left_out = log_.left_out();
  const Part parts[] = {
      {"expected", "expected error", "expected errors", left_out.expected},
      {"made_up_for", "try before a success", "tries before a success", left_out.made_up_for},
      {"optional", "optional row", "optional rows", optional_rows_},
      {"further_failures", "more row", "more rows", further_rows_},
      {"further_deaths", "more death", "more deaths", further_deaths_},
      {"quiet_exits", "quiet exit", "quiet exits", left_out.quiet_exits}};
  if (is_json()) {
    JsonWriter& json = begin_json("failures_left_out");
    for (const Part& part : parts) json.key(part.key).number(part.count);
    return end_json();
  }
  std::string line;
  for (const Part& part : parts) {
    if (part.count == 0) continue;
    line += fmt::format("{}{} {}", line.empty() ? "Left out: " : ", ", part.count,
                        part.count == 1 ? part.singular : part.plural);
  }
  if (optional_rows_ + further_rows_ + further_deaths_ != 0) line += "; see --limit all";
  if (!line.empty()) write_line(line);
}

void FailuresReport::note_gaps() {
  if (const uint64_t calls = log_.failures().turned_away())
    note_gap(fmt::format("{} failed calls were left out, to bound memory", calls));
  if (const uint64_t deaths = log_.deaths().turned_away())
    note_gap(fmt::format("{} deaths were left out, to bound memory", deaths));
  if (log_.lacks_facts())
    note_gap("the recording lacks causes, senders and stderr; record with --report failures");
  if (log_.lacks_paths()) note_gap("some paths could not be read");
  if (log_.lacks_name_cache())
    note_gap("paths lack their causes, since this kernel's cache of names could not be read");
  if (log_.skipped_lookups()) note_gap("some causes would have taken too long to look up");
}

void FailuresReport::write_answer(uint64_t /*end_ns*/) {
  log_.end_trace();
  choose_rows();
  note_gaps();
  // A death leads, unless a failure explains it.
  const bool death_leads = !deaths_.empty() && !deaths_.front()->is_explained();
  death_leads ? write_deaths() : write_failures();
  if (!is_json() && !failures_.empty() && !deaths_.empty()) write_line("");
  death_leads ? write_failures() : write_deaths();
  if (!is_json() && failures_.empty() && deaths_.empty()) write_line("No failures to show.");
  write_left_out();
}

}  // namespace

ReportRecipe failures_report(const FinalReportConfig& config) {
  return final_report_recipe<FailuresReport>(config,
                                             {.calls = can_fail,
                                              .successes = can_make_up_for_failure,
                                              .command_lines = true,
                                              .sources = {SourceId::signals, SourceId::failures}});
}

}  // namespace pfx
