#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "pfx/base/error.hpp"
#include "pfx/base/unique_fd.hpp"

namespace pfx {

// A flag that one thread raises and another can poll() for.
class Wakeup {
 public:
  Wakeup() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!fd_) throw system_error("cannot create an eventfd", errno);
  }

  void raise() const { eventfd_write(fd_.get(), 1); }
  // Lowers it, and returns whether it was raised.
  bool take() const {
    eventfd_t raises = 0;
    return eventfd_read(fd_.get(), &raises) == 0;
  }
  bool wait(int milliseconds) const {
    pollfd raised = watch();
    return poll(&raised, 1, milliseconds) > 0;
  }
  pollfd watch() const { return {fd_.get(), POLLIN, 0}; }

 private:
  UniqueFd fd_;
};

}  // namespace pfx
