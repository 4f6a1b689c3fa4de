#pragma once

#include <cstdint>

namespace pfx {

// The inode of the socket at the other end of a Unix socket, or of a TCP connection that stays in
// the tracer's network namespace; 0 if there is none.
uint64_t socket_peer(uint64_t inode);

}  // namespace pfx
