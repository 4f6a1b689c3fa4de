#pragma once

#include "pfx/symbols/exidx.hpp"

namespace pfx {

// A guess at how to leave an Arm function that has no tables, as in the vDSO: it undoes the pushes
// and the stack adjustments among `code`, the function's first instructions.
ExidxRule rule_from_prologue(Bytes code, bool is_thumb);

}  // namespace pfx
