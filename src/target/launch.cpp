#include "pfx/target/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <iterator>
#include <sstream>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/target/credentials.hpp"

namespace pfx {
namespace {

// 0 if the file can be executed, else the reason.
int execute_error(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  return S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0 ? 0 : EACCES;
}

Error cannot_run(const std::string& program, int error) {
  const bool is_in_the_file = error != EACCES && access(program.c_str(), F_OK) == 0;
  return system_error(fmt::format("cannot run '{}'", printable(program)), error,
                      is_in_the_file ? "check its format and its interpreter"
                                     : "give the path of an executable file");
}

// Searched here rather than by execvp, so that the trace begins with the one execve that counts.
std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    // A file that exists is left for the exec to refuse, which the trace then shows.
    if (access(name.c_str(), F_OK) != 0) throw cannot_run(name, errno);
    return name;
  }
  const char* variable = std::getenv("PATH");
  for (std::string_view rest = variable ? variable : "/usr/bin:/bin";;) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    std::string path = fmt::format("{}{}{}", folder.empty() ? "." : folder,
                                   folder.ends_with('/') ? "" : "/", name);
    if (execute_error(path) == 0) return path;
    if (folder.size() == rest.size()) break;
    rest.remove_prefix(folder.size() + 1);
  }
  throw Error(
      fmt::format("command '{}' not found in PATH; check its spelling, or give its full path",
                  printable(name)));
}

void apply_environment(const std::vector<std::string>& changes) {
  for (const std::string& change : changes) {
    const size_t equals = change.find('=');
    if (equals == std::string::npos) {
      unsetenv(change.c_str());
    } else {
      setenv(change.substr(0, equals).c_str(), &change[equals + 1], 1);
    }
  }
}

// On Arm CPUs that keep the accessed bit in software, BPF cannot read a page that the child has not
// touched since the fork.
void touch(char* const* strings) {
  for (; *strings; ++strings) {
    for (const volatile char* byte = *strings; *byte != '\0';) ++byte;
  }
}

[[noreturn]] void run_child(const TargetConfig& config, const std::string& program,
                            const std::optional<Credentials>& user, int gate) {
  std::vector<std::string> words = config.command;
  if (config.argv0) words.front() = *config.argv0;
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  apply_environment(config.environment);

  const int error = user ? assume(*user) : 0;
  if (config.kill_on_exit) prctl(PR_SET_PDEATHSIG, SIGKILL);
  char go = 0;
  if (write(gate, &error, sizeof error) == sizeof error && read(gate, &go, 1) == 1) {
    touch(argv.data());
    touch(environ);
    execv(program.c_str(), argv.data());
    notify(cannot_run(program, errno).what());
  }
  _exit(1);
}

// Of the calling thread alone, so not the commands that other threads run and wait for.
std::vector<pid_t> own_children() {
  std::istringstream list(read_file("/proc/thread-self/children").value_or(""));
  return {std::istream_iterator<pid_t>(list), {}};
}

}  // namespace

LaunchedCommand::LaunchedCommand(const TargetConfig& config)
    : program_(find_program(config.command.front())) {
  std::optional<Credentials> user;
  if (!config.user.empty()) user = credentials_of(config.user);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot create a socket pair", errno);
  }
  gate_ = UniqueFd(ends[0]);
  UniqueFd child_end(ends[1]);
  pid_ = _Fork();  // ThreadSanitizer's fork would start a thread in the child
  if (pid_ < 0) throw system_error("cannot fork", errno);
  if (pid_ == 0) {
    gate_.reset();
    run_child(config, program_, user, child_end.get());
  }
  child_end.reset();
  int error = 0;
  if (read(gate_.get(), &error, sizeof error) == sizeof error && error != 0) {
    throw system_error(fmt::format("cannot run the command as '{}'", printable(config.user)), error,
                       "-u needs root");
  }
}

void LaunchedCommand::release() {
  earlier_children_ = own_children();
  send(gate_.get(), "", 1, MSG_NOSIGNAL);
  gate_.reset();
}

std::optional<int> LaunchedCommand::reap(bool wait) {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, wait ? 0 : WNOHANG) == pid_) {
    status_ = status;
    std::erase(earlier_children_, pid_);
  }
  return status_;
}

void LaunchedCommand::reap_ended_children() {
  reap(false);
  for (const pid_t child : own_children()) {
    const bool is_earlier = std::ranges::find(earlier_children_, child) != earlier_children_.end();
    if (!is_earlier) waitpid(child, nullptr, WNOHANG | __WALL);
  }
}

// The pid is still the command's for as long as it has not been reaped.
void LaunchedCommand::send_signal(int signal) {
  if (!reap(false)) kill(pid_, signal);
}

}  // namespace pfx
