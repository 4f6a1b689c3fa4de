#pragma once

#include <vector>

#include "pfx/process/process_memory.hpp"
#include "pfx/records/code.h"
#include "pfx/records/python.h"

namespace pfx {

// Walks the frames of the thread that `own` describes, as BPF does, but as they are now. A frame's
// `code` is the object's address. `process` is as pfx_python_value() gives it.
std::vector<pfx_python_step> walk_python_thread(ProcessMemory& memory,
                                                const pfx_python_layout& layout, uint64_t process,
                                                const pfx_sleeper& own);

}  // namespace pfx
