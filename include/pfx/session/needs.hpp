#pragma once

#include "pfx/capture/request.hpp"
#include "pfx/cli/config.hpp"

namespace pfx {

CaptureOptions options_for_every_call(const Config& config);

// The least that the kernel must capture for these outputs, scope aside. It refers to `config`.
CaptureRequest capture_needs(const Config& config);

}  // namespace pfx
