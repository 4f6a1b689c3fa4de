#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pfx {

struct MountEntry {
  uint64_t device = 0;  // as stat gives it
  std::string root;     // the folder of the file system that is mounted
  std::string point;
  std::string type;
  std::string options;  // of the file system
};

// Empty if the table cannot be read.
std::vector<MountEntry> read_mounts(const std::string& table = "/proc/self/mountinfo");

}  // namespace pfx
