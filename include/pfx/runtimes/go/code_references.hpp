#pragma once

#include <string_view>
#include <vector>

#include "pfx/symbols/module.hpp"

namespace pfx {

// The addresses of the data that a Go function loads or points to, in the order of its code. Empty
// if there is no such function. x86-64's code is searched and not decoded, so check what you find.
std::vector<uint64_t> data_used_by(Module& module, std::string_view function);

}  // namespace pfx
