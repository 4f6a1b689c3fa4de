#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pfx {

// The argument that names the script which a process runs, or else nothing. `comm` is the kernel's
// name for the process. The script itself is not read, since its storage may hang.
std::string_view script_of(std::span<const std::string> arguments, std::string_view comm);

}  // namespace pfx
