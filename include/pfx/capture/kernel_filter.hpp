#pragma once

#include <cstdint>
#include <functional>

#include "pfx/syscalls/abi.hpp"

namespace pfx {

// The filters in the form that the BPF programs apply. It may pass calls that user space then
// drops, but never drops one that user space would keep.
struct KernelFilter {
  // Whether some calls are dropped only once they have returned.
  bool decides_at_exit() const { return wants_result || slower_than_ns != 0; }

  // `number` and `subcall` are as in pfx_call. If empty, every syscall passes.
  std::function<bool(Abi abi, uint32_t number, uint32_t subcall)> wants_syscall;
  // By errno, 0 being success. If empty, every result passes.
  std::function<bool(int error)> wants_result;
  uint64_t slower_than_ns = 0;
  uint64_t signals = UINT64_MAX;  // signal N is bit N - 1
  // Whether it passes just the calls that user space keeps. Only then can the kernel count them.
  bool is_exact = true;
};

}  // namespace pfx
