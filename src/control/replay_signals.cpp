#include "pfx/control/replay_signals.hpp"

#include <array>

namespace pfx {

void ReplaySignals::watch() {
  thread_ = std::thread([this, &signals = signals_.emplace()] { run(signals); });
}

void ReplaySignals::stop_watching() {
  if (!signals_) return;
  is_over_.raise();
  if (thread_.joinable()) thread_.join();
  is_over_.take();
  signals_->release();
  signals_.reset();
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2}) std::signal(signal, SIG_DFL);
}

std::optional<int> ReplaySignals::wait_for_stop_signal(SignalQueue& signals) {
  std::array watched{is_over_.watch(), pollfd{signals.fd(), POLLIN, 0}};
  while (watched[0].revents == 0) {
    poll(watched.data(), watched.size(), -1);
    while (const std::optional<ReceivedSignal> signal = signals.take()) {
      const int number = signal->number;
      if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2) return number;
    }
  }
  return std::nullopt;
}

void ReplaySignals::run(SignalQueue& signals) {
  // What happened just before the signal is still on its way, and a writer that has got the signal
  // too is completing its recording.
  constexpr int grace_ms = 1000;
  if (received_ == 0) received_ = wait_for_stop_signal(signals).value_or(0);
  if (is_over_.wait(grace_ms)) return;
  interruption_.raise();
  while (signals.take()) continue;  // so early a repeat is only sudo or timeout passing it on
  if (const std::optional<int> signal = wait_for_stop_signal(signals)) die_of(*signal);
}

}  // namespace pfx
