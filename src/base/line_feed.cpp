#include "pfx/base/line_feed.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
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

std::vector<std::string> LineFeed::look_ahead(int wait_ms) {
  using namespace std::chrono;
  while (file_ && pending_.find('\n') == std::string::npos) {
    if (pollfd readable = watch(); poll(&readable, 1, -1) > 0) read_some();
  }
  const steady_clock::time_point deadline = steady_clock::now() + milliseconds(wait_ms);
  while (file_ && steady_clock::now() < deadline) {
    const auto left = ceil<milliseconds>(deadline - steady_clock::now());
    pollfd readable = watch();
    if (poll(&readable, 1, std::max(static_cast<int>(left.count()), 0)) > 0) read_some();
  }
  std::vector<std::string> lines;
  for (size_t start = 0, end = 0; (end = pending_.find('\n', start)) != std::string::npos;
       start = end + 1) {
    lines.push_back(pending_.substr(start, end - start));
  }
  return lines;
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
