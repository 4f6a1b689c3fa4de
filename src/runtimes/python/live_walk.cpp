#include "pfx/runtimes/python/live_walk.hpp"

#include "pfx/runtimes/python/walk.h"

static inline int pfx_python_read(pfx_python_walk* walk, void* to, __u64 size, __u64 address) {
  return static_cast<pfx::ProcessMemory*>(walk->reader)
      ->read(address, {static_cast<std::byte*>(to), size});
}

namespace pfx {

std::vector<pfx_python_step> walk_python_thread(ProcessMemory& memory,
                                                const pfx_python_layout& layout, uint64_t process,
                                                const pfx_sleeper& own) {
  pfx_python_walk walk{.layout = layout, .own = own, .reader = &memory};
  pfx_python_begin_search(&walk, pfx_python_runtime(process));
  for (int taken = 0; taken < PFX_PYTHON_SEARCH_STEPS && pfx_python_search(&walk);) ++taken;
  std::vector<pfx_python_step> steps{{PFX_PYTHON_START, process}};
  for (pfx_python_step step{}; steps.size() < PFX_PYTHON_FRAME_STEPS &&
                               step.code != PFX_PYTHON_END && pfx_python_next(&walk, &step);) {
    steps.push_back(step);
  }
  return steps;
}

}  // namespace pfx
