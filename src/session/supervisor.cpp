#include "pfx/session/supervisor.hpp"

#include <csignal>

namespace pfx {
namespace {

using namespace std::chrono_literals;

constexpr int check_period_ms = 25;
// After an interruption: long enough to show how a launched command takes the signal, and then
// to print what has been captured.
constexpr auto command_grace = 300ms;
constexpr auto backlog_grace = 1s;

}  // namespace

void Supervisor::run(const Wakeup& decoded) {
  if (trace_.timeout_ns != 0) stop_at_ = Clock::now() + std::chrono::nanoseconds(trace_.timeout_ns);
  std::array watched{decoded.watch(), pollfd{trace_.signals.fd(), POLLIN, 0}};
  while (!decoded.take()) {
    poll(watched.data(), watched.size(), check_period_ms);
    while (const auto signal = trace_.signals.take()) on_signal(*signal);
    const Clock::time_point now = Clock::now();
    if (now >= stop_at_ || trace_.wants_no_more()) trace_.capture.stop();
    if (now >= skip_backlog_at_) trace_.capture.skip_backlog();
  }
}

void Supervisor::on_signal(const ReceivedSignal& signal) {
  if (signal.number == SIGUSR1) return trace_.capture.request_snapshot();
  if (signal.number == SIGUSR2) return trace_.on_dump_request();
  const Clock::time_point now = Clock::now();
  if (interruption_ != 0) {
    // The output must be stuck. An earlier repeat is only sudo or timeout passing the signal on.
    if (now >= skip_backlog_at_) die_of(signal.number);
    return;
  }

  const bool command_runs = trace_.command && !trace_.command->reap(false);
  if (command_runs && signal.from_terminal && trace_.leaves_terminal_signals) return;
  if (command_runs && !signal.from_terminal) trace_.command->send_signal(signal.number);
  interruption_ = signal.number;
  // Only if something else is still traced: Ctrl-C may itself have ended the command.
  interrupted_after_command_ = !command_runs && !trace_.capture.targets_ended();
  stop_at_ = std::min(stop_at_, command_runs ? now + command_grace : now);
  skip_backlog_at_ = now + backlog_grace;
}

}  // namespace pfx
