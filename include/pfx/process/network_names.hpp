#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace pfx {

// This machine's interfaces by index, and its generic netlink families by netlink_family_key.
// Whatever the kernel will not list is left out, and then shows as a number.
std::map<uint64_t, std::string> network_names();

}  // namespace pfx
