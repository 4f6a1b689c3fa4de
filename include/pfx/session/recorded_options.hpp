// Ties recordings to the options: what a recording says it holds, and what a replay may ask of it.
#pragma once

#include "pfx/session/config.hpp"
#include "pfx/store/format.hpp"

namespace pfx {

// What a recording made with `config` holds.
store::Properties describe_recording(const Config& config);

// Where `config` leaves a filter or a limit at its default, takes the recording's. Throws Error,
// naming the option, if it asks for something that was not captured.
void fit_to_recording(Config& config, const store::Properties& recording);

}  // namespace pfx
