// Adds up what the parts of a trace have said that they need.
#pragma once

#include <vector>

#include "pfx/capture/request.hpp"
#include "pfx/session/config.hpp"

namespace pfx {

// The needs of each report, of each filter, of stacks and symbols, and of the recording.
std::vector<CaptureNeeds> needs_of_each(const Config& config);
CaptureNeeds merged_needs(const Config& config);

// For --capabilities: one name on each line.
std::string needed_capabilities(const Config& config);

// All that the kernel is asked for, except the scope.
CaptureRequest capture_request(const Config& config);

}  // namespace pfx
