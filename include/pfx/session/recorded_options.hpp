// Ties recordings to the options: what a recording says it holds, and what a replay may ask of it.
#pragma once

#include <span>

#include "pfx/session/config.hpp"
#include "pfx/store/format.hpp"

namespace pfx {

// What a recording made with `config` holds.
store::Properties describe_recording(const Config& config);

// Where `config` leaves a filter or a limit at its default, takes the recordings'. Throws Error,
// naming the option, if it asks for something that one of them lacks. Returns what they all hold.
store::Properties fit_to_recordings(Config& config, std::span<const store::Properties> recordings);

// What --record holds when it copies a replay of recordings that hold `held`.
store::Properties describe_copy(const Config& config, store::Properties held);

// Throws Error, with the path, if the options ask for what the recording lacks.
void require_fit(Config config, const store::Properties& recording, const std::string& path);

// Whether any of them was made with --report time.
bool has_samples(std::span<const store::Properties> recordings);

}  // namespace pfx
