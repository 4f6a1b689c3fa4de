#include "pfx/session/reports.hpp"

#include <algorithm>

#include "pfx/blocked/report.hpp"
#include "pfx/formats/json/report.hpp"
#include "pfx/formats/text/report.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/summary/report.hpp"
#include "pfx/top/report.hpp"

namespace pfx {

// A report that is a single file has no header, and is declared here.
ReportRecipe annotate_report(const ReportConfig& config);
ReportRecipe folded_report(const ReportConfig& config);
ReportRecipe perfetto_report(const ReportConfig& config);
ReportRecipe connections_report(const FinalReportConfig& config);
ReportRecipe failures_report(const FinalReportConfig& config);
ReportRecipe inventory_report(const FinalReportConfig& config);
ReportRecipe leaks_report(const FinalReportConfig& config);
ReportRecipe requests_report(const FinalReportConfig& config);
ReportRecipe seccomp_report(const FinalReportConfig& config);
ReportRecipe time_report(const FinalReportConfig& config);
ReportRecipe tree_report(const FinalReportConfig& config);

namespace {

template <Format format>
bool prints_calls_as(const Config& config) {
  return config.prints_calls() && config.format == format;
}

template <ReportRecipe (*recipe)(const ReportConfig&)>
ReportRecipe from_common(const Config& config) {
  return recipe(config);
}

}  // namespace

std::span<const ReportKind> report_kinds() {
  static const ReportKind table[] = {
      {.name = "text",
       .option = "--format text",
       .is_wanted = prints_calls_as<Format::text>,
       .recipe =
           [](const Config& config) {
             return text_report(config, config.text, config.filter.get<SignalCondition>().set);
           },
       .writes_threads_apart = true},
      {.name = "json",
       .option = "--format json",
       .is_wanted = prints_calls_as<Format::json>,
       .recipe = from_common<json_report>,
       .writes_threads_apart = true},
      {.name = "perfetto",
       .option = "--format perfetto",
       .is_wanted = prints_calls_as<Format::perfetto>,
       .recipe = from_common<perfetto_report>,
       .formats = {Format::perfetto}},
      {.name = "folded",
       .option = "--format folded",
       .is_wanted = prints_calls_as<Format::folded>,
       .recipe = from_common<folded_report>,
       .formats = {Format::folded}},
      {.name = "summary",
       .option = "a summary (-c, -C, --summary-by, --histogram or --interval)",
       .is_wanted = [](const Config& config) { return config.summary.prints_summary(); },
       .recipe = [](const Config& config) { return summary_report(config, config.summary); },
       .answer = Answer::summary},
      {.name = "top",
       .option = "--top",
       .is_wanted = [](const Config& config) { return config.summary.top; },
       .recipe = [](const Config& config) { return top_report(config.summary); },
       .formats = {Format::text},
       .answer = Answer::screen,
       .is_alone = true,
       .is_live_only = true},
      {.name = "blocked",
       .option = "--blocked",
       .is_wanted = [](const Config& config) { return config.lists_blocked(); },
       .recipe = [](const Config& config) { return blocked_report(config, config.summary.limit); },
       .answer = Answer::waiting_threads,
       .is_per_node = true},
      {.name = "annotate",
       .option = "--annotate",
       .is_wanted =
           [](const Config& config) { return config.code.annotate && !config.store.record_only; },
       .recipe = from_common<annotate_report>,
       .formats = {Format::text}},
      {.name = "time",
       .named_recipe = time_report,
       .formats = {Format::text, Format::json, Format::folded},
       .follows_forks = true,
       .takes_samples = true},
      {.name = "failures",
       .named_recipe = failures_report,
       .follows_forks = true,
       .explains_failures = true,
       .is_per_node = true},
      {.name = "tree", .named_recipe = tree_report, .follows_forks = true},
      {.name = "connections", .named_recipe = connections_report, .follows_forks = true},
      {.name = "requests", .named_recipe = requests_report, .follows_forks = true},
      {.name = "leaks", .named_recipe = leaks_report, .shows_stacks = true},
      {.name = "inventory", .named_recipe = inventory_report, .follows_forks = true},
      {.name = "seccomp", .named_recipe = seccomp_report, .is_alone = true, .follows_forks = true},
  };
  return table;
}

std::vector<const ReportKind*> wanted_reports(const Config& config) {
  std::vector<const ReportKind*> wanted;
  for (const ReportKind& kind : report_kinds()) {
    if (kind.is_wanted && kind.is_wanted(config)) wanted.push_back(&kind);
  }
  for (const std::string_view name : config.summary.reports)
    wanted.push_back(&*std::ranges::find(report_kinds(), name, &ReportKind::name));
  return wanted;
}

ReportRecipe recipe_of(const ReportKind& kind, const Config& config) {
  if (kind.recipe) return kind.recipe(config);
  return kind.named_recipe({kind.name, config, config.filter, config.stop.syscall_limit,
                            config.summary.limit, kind.follows_forks});
}

}  // namespace pfx
