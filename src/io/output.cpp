#include "pfx/io/output.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <unordered_map>

#include "pfx/base/private_file.hpp"
#include "pfx/base/write_all.hpp"

namespace pfx {
namespace {

constexpr size_t buffer_bytes = 256 * 1024;
constexpr size_t thread_ids = 1 << 22;  // the most that Linux allows

// Like a shell, this passes over a command that met Ctrl-C, or whose own reader left.
std::optional<Error> command_failure(std::string_view command, int status) {
  constexpr int shell_signal_base = 128;
  const int signal =
      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - shell_signal_base;
  if (status == 0 || signal == SIGINT || signal == SIGPIPE) return std::nullopt;
  const std::string ending = WIFSIGNALED(status)
                                 ? fmt::format("was killed by signal {}", signal)
                                 : fmt::format("exited with {}", WEXITSTATUS(status));
  return Error(fmt::format(
      "the command '{}' of -o {}, so the trace may be incomplete; correct it, or give -o a file",
      printable(command), ending));
}

}  // namespace

// The files of -ff. Each is open only while it is written, since threads may outnumber descriptors.
class Output::ThreadFiles {
 public:
  explicit ThreadFiles(const OutputConfig& config)
      : prefix_(config.path, "-o"), append_(config.append) {
    prefix_.with_suffix(".PID").require_writable_folder();
  }

  int add(uint32_t tid, std::string_view text) {
    pending_[tid] += text;
    pending_bytes_ += text.size();
    return pending_bytes_ > 4 * buffer_bytes ? flush() : 0;
  }

  int flush() try {
    pending_bytes_ = 0;
    for (const auto& [tid, text] : std::exchange(pending_, {})) {
      const bool is_new = !begun_[tid % thread_ids];
      begun_[tid % thread_ids] = true;
      const UniqueFd file = prefix_.with_suffix(fmt::format(".{}", tid))
                                .open(append_ || !is_new ? OldFile::appended_to : OldFile::emptied);
      if (const int error = write_all(file.get(), text)) return error;
    }
    return 0;
  } catch (const Error& error) {
    if (!unopened) unopened = error;
    return EACCES;
  }

  std::optional<Error> unopened;  // why a file could not be opened

 private:
  OutputPath prefix_;
  bool append_;
  std::unordered_map<uint32_t, std::string> pending_;
  size_t pending_bytes_ = 0;
  // Whether this trace has written to the file of an id. A thread that reuses the id appends.
  std::vector<bool> begun_ = std::vector<bool>(thread_ids);
};

Output::Output(const OutputConfig& config) : buffer_(buffer_bytes), config_(config) {
  const std::string& path = config.path;
  if (path.empty()) {
    fd_ = STDERR_FILENO;
  } else if (path == "-") {
    fd_ = STDOUT_FILENO;
  } else if (path.starts_with('|') || path.starts_with('!')) {
    command_ = popen(path.c_str() + 1, "we");
    if (command_ == nullptr) {
      throw system_error(fmt::format("cannot run '{}'", printable(path.substr(1))), errno);
    }
    fd_ = fileno(command_);
  } else if (config.per_thread) {
    thread_files_ = std::make_shared<ThreadFiles>(config);
  } else {
    file_ = OutputPath(path, "-o").open(config.append ? OldFile::appended_to : OldFile::emptied);
    fd_ = file_.get();
  }
}

Output::Output(std::string& destination, uint64_t max_bytes)
    : buffer_(buffer_bytes),
      config_{.path = "-", .max_bytes = max_bytes},
      collected_(&destination) {}

void Output::write_beyond_room(std::string_view text) {
  if (error_number_ != 0 || (limit_reached_ && config_.max_bytes != 0)) return;
  const std::string_view buffered(buffer_.data(), std::exchange(used_, 0));
  const uint64_t allowed = config_.max_bytes == 0 ? UINT64_MAX : config_.max_bytes - sent_;
  room_ = 0;
  if (buffered.size() + text.size() > allowed) {
    const std::string last =
        std::string(buffered).append(text.substr(0, allowed - buffered.size()));
    send(std::string_view(last).substr(0, last.rfind('\n') + 1));
    if (!sent_whole_lines_ && sent_ < config_.max_bytes) send("\n");
    limit_reached_ = true;
    stopped_ = true;
    return;
  }
  send(buffered);
  if (text.size() > buffer_.size()) return send(text);
  room_ = std::min<uint64_t>(buffer_.size(), allowed - buffered.size());
  write(text);
}

void Output::write_whole(std::string_view bytes) {
  if (config_.max_bytes == 0 || sent_ + used_ + bytes.size() <= config_.max_bytes) {
    return write(bytes);
  }
  flush();
  room_ = 0;
  limit_reached_ = true;
  stopped_ = true;
}

void Output::send(std::string_view text) {
  if (text.empty() || error_number_ != 0) return;
  sent_ += text.size();
  sent_whole_lines_ = text.ends_with('\n');
  if (collected_ != nullptr) {
    collected_->append(text);
  } else if (!thread_files_) {
    fail(write_all(fd_, text));
  } else {
    fail(selected_tid_ != 0 ? thread_files_->add(selected_tid_, text)
                            : write_all(STDERR_FILENO, text));
  }
}

void Output::fail(int error_number) {
  if (error_number == 0 || error_number_ != 0) return;
  error_number_ = error_number;
  stopped_ = true;
}

void Output::flush() {
  send({buffer_.data(), std::exchange(used_, 0)});
  if (thread_files_) fail(thread_files_->flush());
}

void Output::close() {
  flush();
  // pclose gives -1 if SIGCHLD is ignored, and the status is then unknown.
  if (command_ != nullptr) command_status_ = std::max(pclose(std::exchange(command_, nullptr)), 0);
  file_.reset();
  fd_ = -1;
}

void Output::change_thread(uint32_t tid) {
  send({buffer_.data(), std::exchange(used_, 0)});
  selected_tid_ = tid;
}

void Output::lift_limit() { config_.max_bytes = 0; }

std::optional<Error> Output::failure() const {
  if (command_status_ != 0) return command_failure(config_.path.substr(1), command_status_);
  if (thread_files_ && thread_files_->unopened) return thread_files_->unopened;
  if (error_number_ == 0 || error_number_ == EPIPE) return std::nullopt;
  const std::string name = is_stderr()           ? "stderr"
                           : config_.path == "-" ? "stdout"
                                                 : fmt::format("'{}'", printable(config_.path));
  return system_error("cannot write the trace to " + name, error_number_,
                      "it is incomplete; make room, or give -o another place");
}

}  // namespace pfx
