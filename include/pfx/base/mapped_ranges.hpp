#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pfx {

// A line of /proc/PID/maps.
struct MappedRange {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  bool is_executable = false;
  bool is_shared = false;
  uint32_t device = 0;  // the kernel's encoding: major << 20 | minor
  uint64_t inode = 0;
  std::string path;  // without " (deleted)"
};

std::vector<MappedRange> parse_mapped_ranges(std::string_view maps);

}  // namespace pfx
