#pragma once

namespace pfx {

class OptionTable;
struct Config;

// Stacks, symbols and annotation.
struct CodeConfig {};

void declare_code_options(OptionTable& table, Config& config);
// Runs once every option has been read. Throws Error at a combination that cannot work.
void finish_code_options(Config& config);

}  // namespace pfx
