#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "pfx/decode/socket.hpp"
#include "pfx/failures/finding.hpp"

namespace pfx {

// What keeps a socket from binding to this internet address. `process` is the folder in /proc of
// any process in the same network namespace.
std::optional<LateFinding> find_port_holder(const std::string& process,
                                            const SocketAddress& address, bool is_datagram,
                                            std::chrono::steady_clock::time_point deadline);

}  // namespace pfx
