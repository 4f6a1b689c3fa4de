#pragma once

#include <string>
#include <vector>

#include "pfx/capture/scope.h"

namespace pfx {

// Compiles the globs of --comm. A plain name is cut to 15 bytes, as the kernel cuts a thread's.
// Throws Error at a glob that no name could match.
std::vector<pfx_name_matcher> compile_name_globs(const std::vector<std::string>& globs);

}  // namespace pfx
