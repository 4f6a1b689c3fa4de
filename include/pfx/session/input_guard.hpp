#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "pfx/base/line_feed.hpp"
#include "pfx/records/wire.h"
#include "pfx/session/config.hpp"

namespace pfx {

// Keeps an output from replacing a file that the run reads, under whatever name. Make it, and ask
// it, before the outputs are opened. Each function throws Error.
class InputGuard {
 public:
  explicit InputGuard(const Config& config);

  // `path` may be "-", for stdin. `what` describes it in the error.
  void protect(const std::string& path, std::string_view what) const;
  void protect_recording(const std::string& path);
  // Looks at the lines that are yet to be taken.
  void protect_listed(LineFeed& list);
  // A pipe does not tell which file it comes from, but the moment of its start does.
  void protect_piped(const pfx_start& start) const;

 private:
  struct OldOutput {
    std::string_view option;
    std::string path;
    struct stat status;
  };

  void add(std::string_view option, const std::string& path);

  std::vector<OldOutput> outputs_;  // the regular files that exist
  bool reads_pipe_ = false;
};

}  // namespace pfx
