#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "pfx/base/wakeup.hpp"
#include "pfx/control/signals.hpp"

namespace pfx {

// Lets Ctrl-C end the replay of a pipe as it ends a live trace: with the answer so far. It watches
// on a thread of its own, so that a second signal can end a replay whose output is stuck.
class ReplaySignals {
 public:
  ReplaySignals() = default;
  ReplaySignals(const ReplaySignals&) = delete;
  ReplaySignals& operator=(const ReplaySignals&) = delete;
  ~ReplaySignals() { stop_watching(); }

  // Call it while there is no other thread. A command that is started before stop_watching() would
  // inherit the blocked signals.
  void watch();
  void stop_watching();

  // The first signal that asked for the end, or 0.
  int received() const { return received_; }
  // Raised shortly after that signal.
  const Wakeup& interruption() const { return interruption_; }

 private:
  void run(SignalQueue& signals);
  // Nothing once the watch is over.
  std::optional<int> wait_for_stop_signal(SignalQueue& signals);

  std::optional<SignalQueue> signals_;
  Wakeup interruption_;
  Wakeup is_over_;
  std::atomic<int> received_ = 0;
  std::thread thread_;
};

}  // namespace pfx
