#pragma once

#include <sys/types.h>

#include <span>

#include "pfx/capture/stop_signals.h"

namespace pfx {

// Tells a signal that was sent to the tracer alone from one that its command was sent too, as when
// a supervisor signals a whole process group or cgroup.
class StopSignals {
 public:
  StopSignals(std::span<pfx_signalled> table, pid_t command);

  // Call it when the tracer has received the signal. A sender may signal one process after the
  // other, so this can wait 50 ms for the command's turn.
  bool command_also_got(int signal) const;

 private:
  std::span<pfx_signalled> table_;
};

}  // namespace pfx
