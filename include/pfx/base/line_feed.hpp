#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <vector>

#include "pfx/base/unique_fd.hpp"

namespace pfx {

// Lines that another program writes while this one has other things to do.
class LineFeed {
 public:
  // "-" is stdin. Throws Error.
  explicit LineFeed(std::string path);

  // Nothing if no whole line comes in time, or at the end. -1 waits without limit. Throws Error.
  std::optional<std::string> next(int wait_ms);
  // The lines that next() will give, as far as they come within `wait_ms` of the first.
  std::vector<std::string> look_ahead(int wait_ms);
  bool ended() const { return !file_ && pending_.empty(); }
  pollfd watch() const { return {file_.get(), POLLIN, 0}; }

 private:
  void read_some();

  std::string path_;
  UniqueFd file_;
  std::string pending_;
};

}  // namespace pfx
