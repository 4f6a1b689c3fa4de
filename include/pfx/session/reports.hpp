#pragma once

#include <vector>

#include "pfx/report/report.hpp"
#include "pfx/session/config.hpp"

namespace pfx {

struct WantedReport {
  std::string_view name;
  ReportRecipe recipe;
};

// The reports that `config` asks for, in the order that they see each event. They refer to it.
std::vector<WantedReport> wanted_reports(const Config& config);

}  // namespace pfx
