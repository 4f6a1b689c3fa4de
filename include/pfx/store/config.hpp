#pragma once

#include <cstdint>
#include <string>

namespace pfx::store {

struct Config {
  std::string record;  // a path, "-" for stdout, or empty
  std::string replay;  // a path, "-" for stdin, or empty
  uint64_t keep_last_bytes = 0;
  // --record without -o or --format: calls are stored and not printed.
  bool record_only = false;
};

}  // namespace pfx::store
