#pragma once

namespace pfx {

class OptionTable;
struct Config;

// The output format, recording and replay.
struct FormatConfig {};

void declare_format_options(OptionTable& table, Config& config);
// Runs once every option has been read. Throws Error at a combination that cannot work.
void finish_format_options(Config& config);

}  // namespace pfx
