// --report, and the checks that follow from the table of reports.
#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/base/values.hpp"
#include "pfx/base/words.hpp"
#include "pfx/cli/options.hpp"
#include "pfx/session/reports.hpp"

namespace pfx {
namespace {

std::vector<std::string_view> report_names() {
  std::vector<std::string_view> names;
  for (const ReportKind& kind : report_kinds()) {
    if (kind.named_recipe) names.push_back(kind.name);
  }
  return names;
}

void add_reports(SummaryConfig& summary, std::string_view list) {
  const std::vector<std::string_view> names = report_names();
  std::vector<std::string_view> words = split(list);
  if (words.empty()) words.push_back(list);
  for (const std::string_view word : words) {
    const std::string_view name = names[parse_word(word, names)];
    if (!std::ranges::count(summary.reports, name)) summary.reports.push_back(name);
  }
}

void check_alone(const ReportKind& kind, const Config& config) {
  const std::string option = kind.option_text();
  if (!std::ranges::count(kind.formats, config.format)) {
    std::vector<std::string_view> formats;
    for (const Format format : kind.formats) formats.push_back(name_of(format));
    throw Error(fmt::format("--format {} has no place for {}; use --format {}",
                            name_of(config.format), option, join(formats, " or ")));
  }
  if (config.output.per_thread && !kind.writes_threads_apart)
    throw Error(option + " writes one file for all threads; use -f in place of -ff");
  if (kind.is_live_only && !config.store.replay.empty())
    throw Error(option +
                " shows a live trace; with --replay, use --summary-by thread --interval 1s");
}

void check_together(const ReportKind& one, const ReportKind& other) {
  const bool are_rivals =
      one.answer != other.answer && one.answer != Answer::none && other.answer != Answer::none;
  if (!are_rivals && !one.is_alone && !other.is_alone) return;
  throw Error(
      fmt::format("{} and {} cannot share the output; leave one out, or use --record and then "
                  "--replay for each",
                  one.option_text(), other.option_text()));
}

}  // namespace

void declare_report_options(OptionTable& table, Config& config) {
  table.section("Summary");
  table.value("--report", join(report_names(), "|"), "print this report in place of the calls",
              [&config](std::string_view text) { add_reports(config.summary, text); });
}

void finish_report_options(Config& config) {
  for (const ReportKind* kind : wanted_reports(config)) {
    config.target.follow |= kind->follows_forks && config.store.replay.empty();
    config.summary.reports_show_stacks |= kind->shows_stacks;
    config.code.samples |= kind->takes_samples;
    config.code.crashes |= kind->explains_failures;
    config.finds_causes |= kind->explains_failures && config.store.replay.empty();
    // A timeline shows the samples themselves, among the calls.
    if (kind->takes_samples && config.format == Format::perfetto)
      std::erase(config.summary.reports, kind->name);
  }
  const std::vector<const ReportKind*> wanted = wanted_reports(config);
  for (auto kind = wanted.begin(); kind != wanted.end(); ++kind) {
    for (auto other = wanted.begin(); other != kind; ++other) check_together(**other, **kind);
    check_alone(**kind, config);
  }
  const bool only_samples = wanted.size() == 1 && wanted.front()->takes_samples;
  const auto filters_calls = [](const Condition* condition) { return !condition->passes_all(); };
  if (only_samples && config.store.record.empty() &&
      std::ranges::any_of(config.filter.conditions(), filters_calls)) {
    config.warnings.push_back("filters of calls have no effect on " +
                              wanted.front()->option_text() +
                              ", which accounts for all of a thread's time");
  }
}

}  // namespace pfx
