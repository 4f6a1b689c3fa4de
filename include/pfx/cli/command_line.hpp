#pragma once

#include "pfx/cli/option_table.hpp"
#include "pfx/session/config.hpp"

namespace pfx {

// Throws Error at a command line that cannot work.
Config parse_command_line(int argc, const char* const* argv);

// Every option. The handlers write to `config`.
OptionTable make_option_table(Config& config);

}  // namespace pfx
