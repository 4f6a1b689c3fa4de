#include "pfx/process/file_access.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/task_stat.hpp"

namespace pfx {
namespace {

using namespace std::chrono_literals;

constexpr auto slice = 10ms;
// Any request may wait this long, as for a disk's seek. Longer waits draw on an allowance, which
// grows back by a quarter of the time that passes.
constexpr auto ordinary_wait = 50ms;
constexpr auto full_allowance = 400ms;
constexpr int allowance_growth_divisor = 4;
constexpr auto allowance_when_hurried = 700ms;
// Where a path leads is not known beforehand, so each look-up in a hung mount costs a wait. With
// this many requests stuck, only the paths that the kernel has cached are followed.
constexpr uint64_t max_stuck_lookups = 8;
constexpr uint64_t max_stuck_requests = 64;
constexpr int exit_wait_ms = 100;

FileAccess::Answer failure(int error) { return {{.error = error}, {}}; }

}  // namespace

FileAccess::FileAccess()
    : message_(sizeof(FileReply) + max_file_read_bytes),
      allowance_(full_allowance),
      last_allowance_(allowance_when_hurried) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot create a socket pair", errno);
  }
  socket_ = UniqueFd(ends[0]);
  const UniqueFd server_end(ends[1]);
  server_ = fork();
  if (server_ < 0) throw system_error("cannot fork", errno);
  if (server_ == 0) serve_files(server_end.get());
}

FileAccess::~FileAccess() {
  const UniqueFd server(static_cast<int>(syscall(SYS_pidfd_open, server_, 0)));
  shutdown(socket_.get(), SHUT_RDWR);
  pollfd ended{server.get(), POLLIN, 0};
  poll(&ended, 1, exit_wait_ms);
  waitpid(server_, nullptr, WNOHANG);
}

FileAccess::Answer FileAccess::ask(FileRequest request, const FilePlace& place) {
  const Answer answer = exchange(request, place);
  last_error_ = answer.reply.error;
  stalls_ += last_error_ == ETIMEDOUT;
  return answer;
}

FileAccess::Answer FileAccess::exchange(FileRequest request, const FilePlace& place) {
  const uint64_t stuck = abandoned_ == late_answers_ ? 0 : abandoned_ - late_answers();
  if (stuck >= max_stuck_requests || last_allowance_ <= 0ms) return failure(ETIMEDOUT);
  if (stuck >= max_stuck_lookups && request.operation == FileOperation::open) {
    request.operation = FileOperation::open_cached;
  }
  if (place.root.size() + place.path.size() >= max_file_place_bytes) return failure(ENAMETOOLONG);
  request.serial = ++last_serial_;
  const std::string message =
      std::string(as_text(bytes_of(request))) + place.root + '\0' + place.path;
  for (Duration asleep{};
       send(socket_.get(), message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0;) {
    if (errno != EAGAIN) return failure(errno);
    if (server_sleeps() && (asleep += slice) >= ordinary_wait) return failure(ETIMEDOUT);
    pollfd room{socket_.get(), POLLOUT, 0};
    poll(&room, 1, slice.count());
  }
  if (const std::optional<Answer> answer = await(request.serial)) return *answer;
  ++abandoned_;
  return failure(ETIMEDOUT);
}

void FileAccess::tell(const FileRequest& request) {
  // A process that ends may free more files at once than the socket has room for requests.
  while (send(socket_.get(), &request, sizeof request, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
         errno == EAGAIN) {
    pollfd room{socket_.get(), POLLOUT, 0};
    if (poll(&room, 1, slice.count()) == 0 && server_sleeps()) return;
  }
}

std::optional<FileAccess::Answer> FileAccess::receive(uint64_t serial) {
  for (;;) {
    const ssize_t length = recv(socket_.get(), message_.data(), message_.size(), MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN) return std::nullopt;
    if (length <= 0) return failure(EPIPE);
    const auto reply = load<FileReply>(message_);
    const bool is_awaited = reply.serial == serial;
    if (reply.handle != 0 && (!is_awaited || reply.error != 0)) {
      tell({.operation = FileOperation::close, .handle = reply.handle});
    }
    if (is_awaited) return Answer{reply, Bytes(message_).first(length).subspan(sizeof reply)};
    ++late_answers_;
  }
}

uint64_t FileAccess::late_answers() {
  if (abandoned_ != late_answers_) receive(0);
  return late_answers_;
}

// Only the time for which the server sleeps counts, so a busy machine is not taken for a hung disk.
std::optional<FileAccess::Answer> FileAccess::await(uint64_t serial) {
  const Duration limit = patience();
  for (Duration asleep{}; asleep < limit && last_allowance_ > 0ms;) {
    pollfd readable{socket_.get(), POLLIN, 0};
    if (poll(&readable, 1, slice.count()) > 0) {
      if (const std::optional<Answer> answer = receive(serial)) return answer;
    } else if (server_sleeps() && poll(&readable, 1, 0) == 0) {  // it also sleeps once it is done
      asleep += slice;
      if (asleep > ordinary_wait) allowance_ -= slice;
      if (hurried_) last_allowance_ -= slice;
    }
  }
  return receive(serial);
}

FileAccess::Duration FileAccess::patience() {
  const auto growth =
      std::chrono::duration_cast<Duration>(Clock::now() - allowance_at_) / allowance_growth_divisor;
  allowance_at_ += growth * allowance_growth_divisor;
  allowance_ = std::min<Duration>(allowance_ + growth, full_allowance);
  return ordinary_wait + allowance_;
}

bool FileAccess::server_sleeps() const {
  const auto runs = [this](uint32_t tid) {
    return read_task_stat(server_, tid).value_or(TaskStat{}).state == 'R';
  };
  return std::ranges::none_of(numbered_entries(fmt::format("/proc/{}/task", server_)), runs);
}

}  // namespace pfx
