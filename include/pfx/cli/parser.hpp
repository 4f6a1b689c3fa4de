#pragma once

#include <span>
#include <string>
#include <vector>

#include "pfx/cli/option_table.hpp"

namespace pfx {

// Runs the handlers of the options at the start of `words`, and returns the words that follow
// them. Takes what strace takes: -fqq, -s200, --output=x, --, and any unambiguous abbreviation.
std::vector<std::string> run_options(const OptionTable& table, std::span<const char* const> words);

}  // namespace pfx
