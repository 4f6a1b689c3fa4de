#include "pfx/base/line_feed.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/base/words.hpp"

namespace pfx {

LineFeed::LineFeed(std::string path)
    : path_(std::move(path)),
      file_(path_ == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (const int cause = errno; !file_) throw system_error("cannot open " + in_quotes(path_), cause);
}

std::optional<std::string> LineFeed::next(int wait_ms) {
  while (pending_.find('\n') == std::string::npos) {
    pollfd readable = watch();
    if (!file_ || poll(&readable, 1, wait_ms) <= 0) return std::nullopt;
    read_some();
  }
  std::string line = pending_.substr(0, pending_.find('\n'));
  pending_.erase(0, line.size() + 1);
  return line;
}

void LineFeed::read_some() {
  constexpr size_t longest_line = 1 << 20;
  if (pending_.size() > longest_line) throw Error(in_quotes(path_) + " has a line of over 1 MiB");
  std::array<char, 4096> buffer{};
  const ssize_t count = read(file_.get(), buffer.data(), buffer.size());
  if (count > 0) {
    pending_.append(buffer.data(), count);
  } else if (count == 0) {
    file_ = UniqueFd();
    if (!pending_.empty()) pending_ += '\n';
  } else if (const int cause = errno; cause != EINTR && cause != EAGAIN) {
    throw system_error("cannot read " + in_quotes(path_), cause);
  }
}

}  // namespace pfx
