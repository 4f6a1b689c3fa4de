#pragma once

#include <cstdint>

#include "pfx/capture/config.hpp"
#include "pfx/capture/control.h"
#include "pfx/capture/kernel_filter.hpp"
#include "pfx/capture/needs.hpp"
#include "pfx/capture/scope.hpp"

namespace pfx {

// Everything that the BPF programs are set up with.
struct CaptureRequest {
  Scope scope;
  CaptureNeeds needs;
  KernelFilter filter;
  uint64_t call_limit = 0;
  bool detach_on_exec = false;
  bool io_uring = false;
  TuningConfig tuning;

  // Whether calls are sent one by one.
  bool streams() const { return static_cast<bool>(needs.calls); }
};

}  // namespace pfx
