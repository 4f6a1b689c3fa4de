#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "pfx/capture/expression.h"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {

// What the kernel can decide of --where.
struct KernelTests {
  pfx_expression table{};
  // The first test of each of the host's syscalls; null stands for the unknown numbers.
  std::map<std::pair<Abi, const Syscall*>, uint16_t> first;
};

// The filters in the form that the BPF programs apply. It may pass calls that user space then
// drops, but never drops one that user space would keep.
struct KernelFilter {
  // Whether some calls are dropped only once they have returned.
  bool decides_at_exit() const { return wants_result || slower_than_ns != 0 || tests_results; }
  uint16_t first_test(Abi abi, const Syscall* syscall) const {
    return tests ? tests->first.at({abi, syscall}) : uint16_t{PFX_CALL_PASSES};
  }

  // `number` and `subcall` are as in pfx_call. If empty, every syscall passes.
  std::function<bool(Abi abi, uint32_t number, uint32_t subcall)> wants_syscall;
  // By errno, 0 being success. If empty, every result passes.
  std::function<bool(int error)> wants_result;
  uint64_t slower_than_ns = 0;
  std::shared_ptr<const KernelTests> tests;  // null without --where
  bool tests_results = false;
  uint64_t signals = UINT64_MAX;  // signal N is bit N - 1
  // Whether it passes just the calls that user space keeps. Only then can the kernel count them.
  bool is_exact = true;
};

}  // namespace pfx
