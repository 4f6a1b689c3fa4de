#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/process/file_server.hpp"

namespace pfx {

// `path` is followed as by a process whose root is `root`. Without a root, it is a path in /proc.
struct FilePlace {
  std::string root;
  std::string path;
};

// The only way in which the tracer touches a target's files. It asks the file server, and gives up
// on a request when the storage takes too long, so that the trace goes on without the file.
//
// One thread uses it at a time. Only hurry() may be called from another.
class FileAccess {
 public:
  struct Answer {
    FileReply reply;
    Bytes bytes;  // valid until the next request
  };

  // Forks the server, so make it before any thread is started. Throws Error.
  FileAccess();
  FileAccess(const FileAccess&) = delete;
  FileAccess& operator=(const FileAccess&) = delete;
  ~FileAccess();

  pid_t server_pid() const { return server_; }
  // The trace is ending: from now on, all waits together get 0.7 s.
  void hurry() { hurried_ = true; }

  // The reply's error is ETIMEDOUT if the storage did not answer in time.
  Answer ask(FileRequest request, const FilePlace& place = {});
  // For the requests that get no reply.
  void tell(const FileRequest& request);

  // The errno of the latest request.
  int last_error() const { return last_error_; }
  // How many requests have failed because storage did not answer.
  uint64_t stalls() const { return stalls_; }
  // How many of those have been answered since, which makes another try worth while.
  uint64_t late_answers();

 private:
  using Clock = std::chrono::steady_clock;
  using Duration = std::chrono::milliseconds;

  Answer exchange(FileRequest request, const FilePlace& place);
  std::optional<Answer> receive(uint64_t serial);
  std::optional<Answer> await(uint64_t serial);
  Duration patience();
  bool server_sleeps() const;

  UniqueFd socket_;
  pid_t server_ = 0;
  std::vector<std::byte> message_;
  uint64_t last_serial_ = 0;
  int last_error_ = 0;
  uint64_t stalls_ = 0;
  uint64_t abandoned_ = 0;
  uint64_t late_answers_ = 0;
  Duration allowance_;  // for long waits; it grows back over time
  Clock::time_point allowance_at_ = Clock::now();
  Duration last_allowance_;
  std::atomic<bool> hurried_ = false;
};

}  // namespace pfx
