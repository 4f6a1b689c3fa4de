#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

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
  const std::string& program() const { return program_; }
  void release();
  // Its wait status, once it has ended.
  std::optional<int> reap(bool wait);
  void send_signal(int signal);
  // Reaps the command, and the other children that the tracer has gained since the release: those
  // made with CLONE_PARENT, and orphans if it is a container's first process.
  void reap_ended_children();

 private:
  std::string program_;  // its path
  pid_t pid_ = 0;
  UniqueFd gate_;
  std::optional<int> status_;
  std::vector<pid_t> earlier_children_;  // are waited for by whoever started them
};

}  // namespace pfx
