// For a call that the sweep found in progress, whose runtime has to be read afterwards.
#pragma once

#include "pfx/process/file_access.hpp"
#include "pfx/records/code.h"
#include "pfx/symbols/registers.hpp"

namespace pfx {

// Whether the thread has not run since the sweep, so that its frames are still as they were.
bool has_slept_on(const pfx_call& call, const pfx_sleeper& sleeper);

// Whether it now waits as it did then, perhaps after waking: in that syscall, made from the same
// depth of the stack by the same instruction, and for the same thing.
bool waits_alike(FileAccess& access, const pfx_call& call, const Registers& registers);

}  // namespace pfx
