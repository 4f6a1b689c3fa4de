#include "pfx/session/signals.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <cerrno>
#include <csignal>

#include "pfx/base/error.hpp"

namespace pfx {

SignalQueue::SignalQueue() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // if ignored, the command's status would be discarded

  sigset_t steering;
  sigemptyset(&steering);
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2})
    sigaddset(&steering, signal);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&steering, SIGHUP);  // not under nohup

  pthread_sigmask(SIG_BLOCK, &steering, nullptr);
  fd_ = UniqueFd(signalfd(-1, &steering, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd_) throw system_error("cannot create a signalfd", errno);
}

std::optional<ReceivedSignal> SignalQueue::take() {
  signalfd_siginfo info{};
  if (read(fd_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return ReceivedSignal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

void die_of(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  _exit(128 + signal);  // the first process of a container cannot kill itself
}

}  // namespace pfx
