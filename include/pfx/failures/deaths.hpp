#pragma once

#include <sys/wait.h>

#include <map>
#include <optional>
#include <vector>

#include "pfx/failures/failure_table.hpp"
#include "pfx/failures/signal_origins.hpp"

namespace pfx {

// A process that a signal killed, or that exited with a status other than 0.
struct Death : NamedProcess {
  // As a shell reports a signal, and as the JVM and many handlers exit after one.
  static constexpr int status_after_signal = 128;

  int signal() const { return WIFSIGNALED(status) ? WTERMSIG(status) : 0; }
  bool is_explained() const { return last_failure && last_failure->is_last; }

  int status = 0;  // as wait() reports it
  // Of signal(); or else of the signal that the exit status stands for, if it was sent that.
  SignalOrigin origin;
  std::optional<Failure> last_failure;
  std::string last_line;  // on stderr; raw bytes
  uint64_t count = 1;     // of processes that ended alike; the rest is of the last of them
  uint64_t serial = 0;    // rises from death to death
  uint64_t chain = 0;  // the serial of the descendant whose end this one followed, or else its own
};

class DeathTable {
 public:
  void add(Death death);
  // Signals come first, then the exits that have a failure or a message. Among equals the latest
  // comes first, but a child comes before the parent that failed after it.
  std::vector<const Death*> ranked() const;
  uint64_t turned_away() const { return turned_away_; }

 private:
  std::map<std::string, Death> rows_;  // by all that tells two ways to end apart
  uint64_t turned_away_ = 0;
};

}  // namespace pfx
