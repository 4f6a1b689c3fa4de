#include "pfx/target/container_cli.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "pfx/base/error.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/words.hpp"

namespace pfx {
namespace {

constexpr size_t answer_bytes = 1 << 20;
constexpr size_t complaint_bytes = 200;

// A file rather than a pipe: a daemon that the tool leaves behind cannot keep it from ending.
UniqueFd make_output() {
  UniqueFd file(memfd_create("output", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), answer_bytes) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_GROW) != 0) {
    throw system_error("cannot run a container runtime's tool", errno);
  }
  return file;
}

std::string written_to(const UniqueFd& file) {
  std::string text(std::clamp<off_t>(lseek(file.get(), 0, SEEK_CUR), 0, answer_bytes), '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  return text;
}

// Returns an errno.
int spawn(std::vector<std::string>& command, int out, int err, pid_t& pid) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // In a group of its own, so that a wrapper script can be ended with its children.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

bool ends_within(pid_t pid, int limit_ms) {
  const UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  pollfd ended{process.get(), POLLIN, 0};
  return poll(&ended, 1, limit_ms) == 1;
}

}  // namespace

std::optional<std::string> RuntimeCli::ask(std::vector<std::string> command) {
  const std::string tool = command.front();
  if (std::find(hung_.begin(), hung_.end(), tool) != hung_.end()) return std::nullopt;
  const auto complain = [&](std::string_view text) {
    complaints_.push_back(fmt::format("{}: {}", tool, printable(text.substr(0, complaint_bytes))));
    return std::nullopt;
  };

  const UniqueFd out = make_output();
  const UniqueFd err = make_output();
  pid_t pid = 0;
  const int error = spawn(command, out.get(), err.get(), pid);
  if (error == ENOENT) return std::nullopt;
  if (error) return complain(std::strerror(error));

  const bool in_time = ends_within(pid, limit_ms_);
  if (!in_time) kill(-pid, SIGKILL);
  int status = 0;
  waitpid(pid, &status, 0);
  if (!in_time) {
    hung_.push_back(tool);
    return complain(fmt::format("no answer in {} s", limit_ms_ / 1000.0));
  }
  if (status == 0) return written_to(out);
  const std::string text = written_to(err);
  const std::vector<std::string_view> lines = split(text, "\n");
  return complain(lines.empty() ? "failed" : lines.back());
}

std::string RuntimeCli::complaints() const {
  std::string text;
  for (const std::string& complaint : complaints_) text += fmt::format(" [{}]", complaint);
  return text;
}

std::string whole_match(std::string_view name) {
  std::string pattern = "^";
  for (const char c : name) {
    if (c == '.') pattern += '\\';
    pattern += c;
  }
  return pattern + '$';
}

}  // namespace pfx
