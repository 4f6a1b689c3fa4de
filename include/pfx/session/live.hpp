#pragma once

#include "pfx/session/config.hpp"

namespace pfx {

// How the tracer should end.
struct Ending {
  int exit_code = 0;
  int signal = 0;  // if set, die of it instead
};

// Traces until the targets end, a limit is reached or the user interrupts. Throws Error.
Ending run_live(const Config& config);

}  // namespace pfx
