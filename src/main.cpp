#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <exception>

#include "pfx/base/error.hpp"
#include "pfx/cli/command_line.hpp"
#include "pfx/control/signals.hpp"
#include "pfx/session/check.hpp"
#include "pfx/session/live.hpp"
#include "pfx/session/replay.hpp"

namespace {

// Otherwise a descriptor of the tracer's own would take a closed one's number, and its output.
void reserve_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
    if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  }
}

pfx::Ending run(const pfx::Config& config) {
  if (!config.answer && config.selection.check) {
    pfx::run_check(config);
    return {};
  }
  if (!config.answer && !config.store.replay.empty()) return {.signal = pfx::run_replay(config)};
  if (!config.answer) return pfx::run_live(config);
  if (std::fputs(config.answer->c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw pfx::system_error("cannot write to stdout", errno);
  }
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  reserve_standard_descriptors();
  try {
    const pfx::Ending ending = run(pfx::parse_command_line(argc, argv));
    if (ending.signal != 0) pfx::die_of(ending.signal);
    return ending.exit_code;
  } catch (const std::exception& error) {
    pfx::notify(error.what());
    return 1;
  }
}
