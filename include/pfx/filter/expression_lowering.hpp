#pragma once

#include <memory>
#include <span>

#include "pfx/capture/kernel_filter.hpp"
#include "pfx/filter/expression.hpp"

namespace pfx {

// The tests with which the kernel drops calls that fail one of the expressions, for each syscall of
// the host. What does not fit in the kernel's tables is left to user space.
std::shared_ptr<const KernelTests> lower_expressions(
    std::span<const std::shared_ptr<const Expression>> expressions);

}  // namespace pfx
