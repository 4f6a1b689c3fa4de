#pragma once

#include <optional>
#include <string>

#include "pfx/failures/finding.hpp"
#include "pfx/failures/followed_path.hpp"
#include "pfx/process/file_access.hpp"

namespace pfx {

// A program that an exec found, and then failed with ENOENT. The paths are within `root`.
struct FailedProgram {
  std::string root;
  std::string working_directory;
  Place file;
};

// The interpreter or loader that it lacks. Empty if that file is there by now, or if another file
// has taken the program's place.
std::optional<LateFinding> find_missing_interpreter(FileAccess& files,
                                                    const FailedProgram& program);

}  // namespace pfx
