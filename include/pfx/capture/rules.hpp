#pragma once

#include <span>

#include "pfx/capture/request.hpp"

namespace pfx {

using GateRules = pfx_rule[PFX_SLOTS];

// Fills in the kernel's filter and capture plans for each gate of the host.
void compile_rules(const CaptureRequest& request, std::span<GateRules, PFX_GATES> rules,
                   std::span<pfx_op> ops);

}  // namespace pfx
