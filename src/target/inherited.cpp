#include "pfx/target/inherited.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "pfx/base/files.hpp"
#include "pfx/base/unique_fd.hpp"

namespace pfx {

InheritedDescriptors::InheritedDescriptors() {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    // All that the tracer opens for itself is marked close-on-exec.
    const int fd = to_number<int>(name).value_or(-1);
    if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0) fds_.push_back(fd);
  }
}

void InheritedDescriptors::let_go(const std::vector<int>& kept) const {
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : fds_) {
    if (nothing && std::ranges::find(kept, fd) == kept.end()) dup2(nothing.get(), fd);
  }
}

}  // namespace pfx
