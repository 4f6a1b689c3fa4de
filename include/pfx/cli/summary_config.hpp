#pragma once

namespace pfx {

class OptionTable;
struct Config;

// Which summaries to print, and how.
struct SummaryConfig {};

void declare_summary_options(OptionTable& table, Config& config);
// Runs once every option has been read. Throws Error at a combination that cannot work.
void finish_summary_options(Config& config);

}  // namespace pfx
