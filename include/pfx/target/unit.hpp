#pragma once

#include <string_view>

#include "pfx/target/cgroup.hpp"

namespace pfx {

// The cgroup of a systemd unit, found without asking systemd. "nginx" means "nginx.service".
// Throws Error at no match or several.
Cgroup find_unit(const CgroupTree& tree, std::string_view name);

}  // namespace pfx
