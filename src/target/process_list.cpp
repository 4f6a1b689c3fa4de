#include "pfx/target/process_list.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "pfx/base/files.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/words.hpp"
#include "pfx/target/script.hpp"

namespace pfx {
namespace {

constexpr size_t longest_comm = 15;
constexpr std::chrono::milliseconds patience{300};

std::string status_of(uint32_t pid) {
  return read_file(fmt::format("/proc/{}/status", pid)).value_or("");
}

uint32_t number_in(std::string_view status, std::string_view label) {
  return to_number<uint32_t>(labelled_value(status, label)).value_or(0);
}

std::vector<std::string> first_arguments(uint32_t pid) {
  const UniqueFd file(open(fmt::format("/proc/{}/cmdline", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 2 * size_t{PATH_MAX}> bytes{};
  const ssize_t length = read(file.get(), bytes.data(), bytes.size() - 1);
  std::vector<std::string> arguments;
  for (ssize_t start = 0; start < length; start += std::ssize(arguments.back()) + 1)
    arguments.emplace_back(&bytes.at(start));
  return arguments;
}

std::string executable_of(uint32_t pid) {
  return std::string(without_suffix(read_link(fmt::format("/proc/{}/exe", pid)), " (deleted)"));
}

// As text alone, since the folder's storage may hang.
std::string absolute_in(uint32_t pid, const std::string& path) {
  if (path.empty()) return path;
  const std::filesystem::path folder = read_link(fmt::format("/proc/{}/cwd", pid));
  return (folder / path).lexically_normal();
}

struct Names {
  std::string executable;
  std::vector<std::string> arguments;
};

// Reading a process's arguments waits for its memory, which a hung mount can hold for ever. So a
// thread reads them. If it sticks at one process it is abandoned, and another reads the rest.
class NameReader : public std::enable_shared_from_this<NameReader> {
 public:
  explicit NameReader(std::vector<uint32_t> pids) : pids_(std::move(pids)) {}

  // One for each pid; empty for a process that did not answer.
  std::vector<Names> read_all() {
    std::unique_lock lock(mutex_);
    const auto is_done = [this] { return names_.size() == pids_.size(); };
    while (!is_done()) {
      std::thread(&NameReader::read_from, shared_from_this(), names_.size()).detach();
      size_t before = 0;
      do {
        before = names_.size();
        done_.wait_until(lock, std::chrono::system_clock::now() + patience, is_done);
      } while (names_.size() != before && !is_done());
      if (!is_done()) names_.emplace_back();
    }
    return names_;
  }

 private:
  void read_from(size_t index) {
    // An abandoned thread must not take the signals that the tracer waits for.
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (; index < pids_.size(); index++) {
      Names names{executable_of(pids_[index]), first_arguments(pids_[index])};
      const std::lock_guard lock(mutex_);
      if (names_.size() != index) return;
      names_.push_back(std::move(names));
    }
    done_.notify_one();
  }

  const std::vector<uint32_t> pids_;
  std::mutex mutex_;
  std::condition_variable done_;
  std::vector<Names> names_;
};

}  // namespace

uint32_t process_of_thread(uint32_t tid) {
  const uint32_t pid = number_in(status_of(tid), "Tgid");
  return pid != 0 ? pid : tid;
}

ProcessList::ProcessList() {
  for (const uint32_t pid : numbered_entries("/proc")) {
    if (pid == static_cast<uint32_t>(getpid())) continue;
    const std::string status = status_of(pid);
    // A leader that has exited has no memory either, but its other threads run on.
    if (labelled_value(status, "VmSize").empty() && number_in(status, "Threads") <= 1) continue;
    entries_[pid] = {.parent = number_in(status, "PPid"),
                     .comm = std::string(labelled_value(status, "Name"))};
  }
}

void ProcessList::read_names() {
  if (std::exchange(has_names_, true)) return;
  std::vector<uint32_t> pids;
  pids.reserve(entries_.size());
  for (const auto& [pid, entry] : entries_) pids.push_back(pid);
  std::vector<Names> names = std::make_shared<NameReader>(pids)->read_all();
  for (size_t index = 0; index < pids.size(); index++) {
    Entry& entry = entries_[pids[index]];
    entry.executable = std::move(names[index].executable);
    const std::vector<std::string>& arguments = names[index].arguments;
    if (!arguments.empty()) entry.argv0 = arguments.front();
    entry.script = script_of(arguments, entry.comm);
  }
}

std::vector<uint32_t> ProcessList::named(const std::string& name) {
  read_names();
  const bool is_path = name.find('/') != std::string::npos;
  std::array<char, PATH_MAX> buffer{};
  const std::string real_path =
      is_path && realpath(name.c_str(), buffer.data()) ? buffer.data() : name;
  const auto is_it = [&](std::string_view path) {
    return is_path ? path == name || path == real_path : file_name(path) == name;
  };
  std::vector<uint32_t> pids;
  for (const auto& [pid, entry] : entries_) {
    if (entry.comm == name || is_it(entry.executable) || is_it(entry.argv0) ||
        is_it(entry.script) || (is_path && is_it(absolute_in(pid, entry.script)))) {
      pids.push_back(pid);
    }
  }
  return pids;
}

std::vector<std::string> ProcessList::names_near(std::string_view name) const {
  constexpr size_t shortest_part = 3;
  name = file_name(name);
  std::set<std::string_view> distinct;
  for (const auto& [pid, entry] : entries_) {
    const std::string_view executable = file_name(entry.executable);
    if (!executable.empty()) distinct.insert(executable);
    const std::string_view script = file_name(entry.script);
    if (!script.empty()) distinct.insert(script);
    if (entry.comm != executable.substr(0, longest_comm) &&
        entry.comm != script.substr(0, longest_comm))
      distinct.insert(entry.comm);
  }
  const std::vector<std::string_view> running(distinct.begin(), distinct.end());
  const std::string_view nearest = nearest_word(name, running);
  std::vector<std::string> near;
  if (!nearest.empty()) near.emplace_back(nearest);
  const auto holds = [](std::string_view whole, std::string_view part) {
    return part.size() >= shortest_part && whole.find(part) != std::string_view::npos;
  };
  for (const std::string_view& other : running) {
    const bool is_near =
        holds(other, name) || holds(name, other) || !nearest_word(name, {&other, 1}).empty();
    if (is_near && other != nearest) near.emplace_back(other);
  }
  return near;
}

std::vector<uint32_t> ProcessList::children_of(uint32_t pid) const {
  std::vector<uint32_t> children;
  for (const auto& [child, entry] : entries_) {
    if (entry.parent == pid) children.push_back(child);
  }
  return children;
}

uint32_t ProcessList::parent_of(uint32_t pid) const {
  const auto found = entries_.find(pid);
  return found == entries_.end() ? 0 : found->second.parent;
}

}  // namespace pfx
