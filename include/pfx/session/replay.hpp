#pragma once

#include "pfx/session/config.hpp"

namespace pfx {

// Runs the reports over the recordings that --replay names. Throws Error; for a damaged file, only
// once the reports are complete up to the damage. Returns the signal that ended it, or 0.
int run_replay(const Config& config);

}  // namespace pfx
