#pragma once

#include <functional>
#include <optional>

#include "pfx/runtimes/go/layout.hpp"
#include "pfx/symbols/runtime.hpp"

namespace pfx {

// Visits the goroutines of a process that runs on meanwhile. Returns how many it had to leave out,
// or nothing if their list cannot be read. The host must have its module.
//
// A stack counts only if its goroutine was in the same state before and after it was read. One
// that keeps moving is visited in the last state seen, with unknown frames.
std::optional<uint64_t> list_goroutines(const RuntimeHost& host, const GoLayout& layout,
                                        const std::function<void(const Fiber&)>& visit);

}  // namespace pfx
