// The processes that carry the tracer's own output. To trace one would make the trace feed itself.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace pfx {

struct Carrier {
  uint32_t pid;
  std::string name;
};

// Follows what `writer` puts on `descriptors` through pipes, files, terminals and sockets on this
// machine, for as far as /proc shows. Nearest first.
std::vector<Carrier> find_carriers(uint32_t writer, std::span<const int> descriptors);

}  // namespace pfx
