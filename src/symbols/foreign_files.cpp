#include "pfx/symbols/foreign_files.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace pfx {
namespace {

UniqueFd if_regular(UniqueFd found) {
  struct stat status {};
  if (!found || fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return found;
}

}  // namespace

UniqueFd find_regular_file(const std::string& root, const std::string& path) {
  const UniqueFd directory(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return {};
  const open_how how{.flags = O_PATH | O_CLOEXEC,
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return if_regular(UniqueFd(
      static_cast<int>(syscall(SYS_openat2, directory.get(), path.c_str(), &how, sizeof how))));
}

UniqueFd find_linked_file(const std::string& link) {
  return if_regular(UniqueFd(::open(link.c_str(), O_PATH | O_CLOEXEC)));
}

UniqueFd open_for_reading(const UniqueFd& found) {
  if (!found) return {};
  const std::string link = "/proc/self/fd/" + std::to_string(found.get());
  // Without O_NONBLOCK, a lease on the file would hold up the open.
  return UniqueFd(::open(link.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::vector<std::byte> read_at(const UniqueFd& file, uint64_t offset, size_t size) {
  std::vector<std::byte> bytes(size);
  const ssize_t got = pread(file.get(), bytes.data(), size, static_cast<off_t>(offset));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return bytes;
}

}  // namespace pfx
