#pragma once

#include <sys/types.h>

namespace pfx {

// Tells a signal that was sent to the tracer alone from one that its command was sent too, as when
// a supervisor signals a whole process group or cgroup.
class StopSignals {
 public:
  // `map` is the BPF map of pfx/capture/stop_signals.h.
  StopSignals(int map, pid_t command);

  // Call it when the tracer has received the signal. A sender may signal one process after the
  // other, so this can wait 50 ms for the command's turn.
  bool command_also_got(int signal) const;

 private:
  int map_;
};

}  // namespace pfx
