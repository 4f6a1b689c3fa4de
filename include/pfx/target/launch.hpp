#pragma once

#include <sys/types.h>

#include <optional>

#include "pfx/base/unique_fd.hpp"
#include "pfx/target/config.hpp"

namespace pfx {

// A command that has been forked, but waits before its execve until tracing is live. If it is
// never released, it exits without having run. Make it before any thread is started.
class LaunchedCommand {
 public:
  // Throws Error if the command or the user does not exist.
  explicit LaunchedCommand(const TargetConfig& config);

  pid_t pid() const { return pid_; }
  void release();
  // Its wait status, once it has ended.
  std::optional<int> reap(bool wait);
  void send_signal(int signal);

 private:
  pid_t pid_ = 0;
  UniqueFd gate_;
  std::optional<int> status_;
};

}  // namespace pfx
