#pragma once

#include "pfx/capture/failure_rules.h"

namespace pfx {

// Fills `by_slot` from the roles in the descriptions of the host's syscalls.
void fill_failure_rules(pfx_failure_rules& rules);

}  // namespace pfx
