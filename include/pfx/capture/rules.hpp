#pragma once

#include <vector>

#include "pfx/capture/request.hpp"
#include "pfx/capture/uring.h"

namespace pfx {

using GateRules = pfx_rule[PFX_SLOTS];

// The kernel's filter and capture plans for each gate of the host.
struct Rules {
  GateRules gates[PFX_GATES]{};
  pfx_uring_setup uring{};
  pfx_span_plans span_plans[PFX_GATES][PFX_SLOTS]{};
  uint16_t stack_plan = 0;
  std::vector<pfx_op> ops;
};

Rules compile_rules(const CaptureRequest& request);

}  // namespace pfx
