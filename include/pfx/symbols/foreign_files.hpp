// Opening files whose names a traced program chose.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pfx/base/unique_fd.hpp"

namespace pfx {

// Finds `path` as a process whose root is `root` would, without opening it (O_PATH). Empty unless
// it is a regular file: a traced program may have left a FIFO, a device or a link there.
UniqueFd find_regular_file(const std::string& root, const std::string& path);
// The same for a link in /proc, which is followed.
UniqueFd find_linked_file(const std::string& link);
UniqueFd open_for_reading(const UniqueFd& found);
// Fewer bytes than `size` at the end of the file, or on an error.
std::vector<std::byte> read_at(const UniqueFd& file, uint64_t offset, size_t size);

}  // namespace pfx
