#include "described/ioctl.hpp"

#include <cerrno>

#include "described/terminal_ioctls.hpp"

namespace pfx::format {

// Three terminal requests share their numbers with the sound timer's. strace gives both names
// unless the descriptor is a terminal, which the kernel's answer tells us for nothing.
void ioctl_request(Walker& walker, const Subject& subject) {
  const Call& call = walker.call();
  const bool shared = subject.number >= constant::tcsets && subject.number <= constant::tcsetsf;
  const bool refused = call.state == CallState::returned &&
                       (call.error() == ENOTTY || call.error() == EBADF || call.error() == EINVAL);
  walker.print(shared && refused ? type::sound_timer_op : type::ioctl_name, subject.number);
}

}  // namespace pfx::format
