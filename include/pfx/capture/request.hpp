#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "pfx/capture/control.h"
#include "pfx/capture/scope.hpp"
#include "pfx/decode/plan_compiler.hpp"

namespace pfx {

// What a trace needs from the kernel.
struct CaptureRequest {
  Scope scope;

  // Whether to trace a syscall, and what to copy for it. `syscall` is null for an unknown number.
  std::function<std::optional<CaptureOptions>(Abi, uint32_t number, const Syscall* syscall)> select;
  // By errno, 0 being success. If empty, every result passes.
  std::function<bool(int error)> wants_result;
  uint64_t slower_than_ns = 0;
  uint64_t call_limit = 0;

  bool stream = true;
  bool summarise = false;
  bool descriptors = false;  // whether `select` may ask for them
  bool exact_times = true;   // otherwise calls are stamped to within about 10 ms, which is cheaper
  bool stacks = false;       // whether `select` may ask for them; reports where code is mapped
  bool signals = true;
  uint64_t signals_with_stacks = 0;  // signal N is bit N - 1
  uint32_t signal_stack_bytes = 0;
  bool report_blocked = true;  // as they block; otherwise only at the end
  bool detach_on_exec = false;

  uint64_t buffer_bytes = 0;
  uint64_t spool_bytes = 0;
  unsigned rings = 0;  // 0 chooses by the number of CPUs
};

}  // namespace pfx
