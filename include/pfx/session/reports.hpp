#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "pfx/formats/report.hpp"
#include "pfx/session/config.hpp"

namespace pfx {

struct FinalReportConfig;

// What takes the output's main place. Reports with different ones exclude each other.
enum class Answer : uint8_t { none, summary, screen, named_reports, waiting_threads };

// One row of the table of reports. The checks of the options follow from its columns.
struct ReportKind {
  std::string_view name;
  std::string_view option;  // as errors name it; empty for "--report NAME"
  // A report of --report has only the last of these three.
  bool (*is_wanted)(const Config&) = nullptr;
  ReportRecipe (*recipe)(const Config&) = nullptr;
  ReportRecipe (*named_recipe)(const FinalReportConfig&) = nullptr;
  std::vector<Format> formats{Format::text, Format::json};
  Answer answer = named_recipe ? Answer::named_reports : Answer::none;
  bool is_alone = false;              // no other report can share its output
  bool writes_threads_apart = false;  // it works with -ff
  bool is_live_only = false;
  bool follows_forks = false;  // it implies -f
  bool shows_stacks = false;   // with -k, although it hides the calls
  bool takes_samples = false;
  bool explains_failures = false;
  bool is_per_node = false;  // it joins facts by thread id, so merged nodes get one each

  std::string option_text() const {
    return option.empty() ? "--report " + std::string(name) : std::string(option);
  }
};

std::span<const ReportKind> report_kinds();

// The reports that `config` asks for, in the order that they see each event.
std::vector<const ReportKind*> wanted_reports(const Config& config);
// The recipe refers to `config`.
ReportRecipe recipe_of(const ReportKind& kind, const Config& config);

}  // namespace pfx
