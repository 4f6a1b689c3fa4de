#pragma once

#include <cstdint>

namespace pfx {

// The kernel numbers generic netlink's families as they register, as it does interfaces. Their
// names travel as those of interfaces do, under keys above any interface's index.
constexpr uint64_t netlink_family_key(uint16_t id) { return uint64_t{1} << 32 | id; }

}  // namespace pfx
