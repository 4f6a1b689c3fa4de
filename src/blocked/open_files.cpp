#include "pfx/blocked/open_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "pfx/base/files.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/words.hpp"
#include "pfx/target/socket_peers.hpp"

namespace pfx {
namespace {

constexpr size_t most_descriptors = 1'000'000;

uint64_t inode_in(std::string_view label) {
  label.remove_suffix(1);
  return to_number<uint64_t>(label.substr(label.find('[') + 1)).value_or(0);
}

int access_mode(const OpenFile& file) {
  return to_number<int>(labelled_value(file.read_info(), "flags"), 8).value_or(O_PATH) &
         (O_ACCMODE | O_PATH);
}

}  // namespace

OpenFile::OpenFile(uint32_t owner_tid, int number)
    : tid(owner_tid), fd(number), label(read_link(task_path(tid, fmt::format("fd/{}", fd)))) {}

std::string OpenFile::read_info() const {
  return read_file(task_path(tid, fmt::format("fdinfo/{}", fd))).value_or("");
}

void OpenFiles::index_descriptors() {
  if (std::exchange(is_indexed_, true)) return;
  size_t count = 0;
  for (const uint32_t pid : tasks_.pids()) {
    const TaskStatus* const leader = tasks_.status(pid);
    if (leader == nullptr) continue;
    // A leader that has ended before its threads has no descriptors.
    const uint32_t tid =
        leader->is_dead() && !tasks_.threads_of(pid).empty() ? tasks_.threads_of(pid).back() : pid;
    const std::string folder = task_path(tid, "fd");
    if (faccessat(AT_FDCWD, folder.c_str(), R_OK, AT_EACCESS) != 0 && errno != ENOENT) {
      is_complete_ = false;
    }
    for (const uint32_t fd : numbered_entries(folder)) {
      progress_++;
      if (++count > most_descriptors) {
        is_complete_ = false;
        return;
      }
      const Use use{pid, OpenFile(tid, static_cast<int>(fd))};
      if (use.file.is_path()) unindexed_paths_.push_back(use);
      if (use.file.is_pipe() || use.file.is_socket()) uses_[use.file.label].push_back(use);
    }
  }
}

void OpenFiles::index_paths() {
  for (const Use& use : std::exchange(unindexed_paths_, {})) {
    progress_++;
    if (const std::string identity = identity_of(use.file); !identity.empty()) {
      uses_[identity].push_back(use);
    }
  }
}

// A file may have many paths, so it goes by its device and inode. Empty if those are unknown.
std::string OpenFiles::identity_of(const OpenFile& file) {
  if (!file.is_path()) return file.label;
  const std::string info = file.read_info();
  const std::string mount(labelled_value(info, "mnt_id"));
  const std::string_view inode = labelled_value(info, "ino");
  if (inode.empty()) return {};
  if (!devices_.contains(mount)) {
    devices_[mount] = "mount " + mount;  // if it is in no namespace
    const std::string mounts = read_file(task_path(file.tid, "mountinfo")).value_or("");
    for (const std::string_view line : split(mounts, "\n")) {
      const std::vector<std::string_view> words = split(line, " ");
      if (words.size() > 2 && (words[0] == mount || !devices_.contains(std::string(words[0])))) {
        devices_[std::string(words[0])] = words[2];
      }
    }
  }
  return fmt::format("{} {}", devices_[mount], inode);
}

const std::vector<OpenFiles::Use>& OpenFiles::uses_of(const OpenFile& file) {
  index_descriptors();
  if (file.is_path()) index_paths();
  return uses_[identity_of(file)];
}

const std::vector<const OpenFiles::Use*>& OpenFiles::locking_uses_of(const OpenFile& file) {
  const auto [place, is_new] = locking_uses_.try_emplace(identity_of(file));
  if (!is_new) return place->second;
  for (const Use& use : uses_of(file)) {
    progress_++;
    if (!labelled_value(use.file.read_info(), "lock").empty()) place->second.push_back(&use);
  }
  return place->second;
}

const TcpTable& OpenFiles::tcp_table(uint32_t tid) {
  return tcp_tables_.try_emplace(read_link(task_path(tid, "ns/net")), task_path(tid, "net"))
      .first->second;
}

std::string OpenFiles::socket_at_other_end(const OpenFile& socket) {
  // The kernel answers only about the Unix sockets of the asker's own namespace.
  const std::string network = task_path(socket.tid, "ns/net");
  if (read_link(network) != read_link("/proc/thread-self/ns/net")) {
    setns(UniqueFd(open(network.c_str(), O_RDONLY | O_CLOEXEC)).get(), CLONE_NEWNET);
  }
  const uint64_t inode = inode_in(socket.label);
  const uint64_t peer = unix_peer(inode);
  return fmt::format("socket:[{}]", peer != 0 ? peer : tcp_table(socket.tid).peer_of(inode));
}

const std::vector<uint32_t>& OpenFiles::other_end_of(const OpenFile& file) {
  progress_++;
  const int mode = access_mode(file);
  const auto [place, is_new] = ends_.try_emplace({identity_of(file), mode});
  std::vector<uint32_t>& pids = place->second;
  if (!is_new) return pids;
  OpenFile end = file;
  if (file.is_socket()) end.label = socket_at_other_end(file);
  for (const Use& use : uses_of(end)) {
    progress_++;
    if (!pids.empty() && pids.back() == use.pid) continue;
    const int other = file.is_socket() ? O_RDWR : access_mode(use.file);
    if ((other & O_PATH) == 0 && (other == O_RDWR || other != mode)) pids.push_back(use.pid);
  }
  return pids;
}

std::string OpenFiles::label_of(const OpenFile& file) {
  const std::string tcp =
      file.is_socket() ? tcp_table(file.tid).label_of(inode_in(file.label)) : "";
  return tcp.empty() ? file.label : tcp;
}

}  // namespace pfx
