#pragma once

#include "pfx/session/config.hpp"

namespace pfx {

// --check: prints the report, then throws Error if this machine cannot trace.
void run_check(const Config& config);

}  // namespace pfx
