#include "pfx/blocked/open_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"

namespace pfx {

std::string read_descriptor_info(uint32_t tid, int fd) {
  return read_file(task_path(tid, fmt::format("fdinfo/{}", fd))).value_or("");
}

OpenFiles::OpenFiles(const Census& census, Tasks& tasks, Progress& progress)
    : tasks_(tasks), progress_(progress) {
  for (const Descriptor& descriptor : census.descriptors) {
    progress_++;
    by_table_[{descriptor.table, descriptor.fd}] = &descriptor;
    by_file_[descriptor.file].push_back(&descriptor);
    if (descriptor.channel.id != 0) by_channel_[descriptor.channel.id].push_back(&descriptor);
    if (descriptor.may_be_locked) by_inode_[descriptor.inode].push_back(&descriptor);
  }
}

const OpenFiles::Descriptor* OpenFiles::find(const pfx_census_thread& thread, int fd) const {
  const auto found = by_table_.find({thread.table, fd});
  return found == by_table_.end() ? nullptr : found->second;
}

OtherEnd OpenFiles::holders_of(uint64_t id, const pfx_channel& near_end) {
  const bool is_pipe = near_end.kind == PFX_CHANNEL_PIPE || near_end.kind == PFX_CHANNEL_FIFO;
  OtherEnd end;
  end.is_unaccepted = near_end.is_unaccepted;
  uint32_t most_files = 0;
  for (const Descriptor* far : by_channel_[id]) {
    progress_++;
    if (is_pipe && !(near_end.reads && far->channel.writes) &&
        !(near_end.writes && far->channel.reads)) {
      continue;
    }
    end.add(*far);
    most_files = std::max(most_files, near_end.reads ? far->pipe_writers : far->pipe_readers);
  }
  end.has_every_file = end.files.size() == most_files;
  return end;
}

OtherEnd OpenFiles::other_end_of_tcp(const pfx_channel& channel, uint32_t tid) {
  const TcpTable& table = tcp_table(tid);
  if (const uint64_t peer = table.peer_of(channel.id)) return holders_of(peer, channel);
  // With SO_REUSEPORT the table does not tell which listener has it, so they must all agree.
  OtherEnd end;
  for (const uint64_t listener : table.listeners_awaited_by(channel.id)) {
    const OtherEnd next = holders_of(listener, channel);
    if (end.is_unaccepted && next.pids != end.pids) return {};
    end = next;
    end.is_unaccepted = true;
  }
  return end;
}

const OtherEnd& OpenFiles::other_end_of(const pfx_channel& channel, uint32_t tid) {
  progress_++;
  const auto [place, is_new] =
      other_ends_.try_emplace({channel.id, channel.peer, channel.reads, channel.writes});
  if (is_new) {
    place->second = channel.kind == PFX_CHANNEL_INET ? other_end_of_tcp(channel, tid)
                                                     : holders_of(channel.peer, channel);
  }
  return place->second;
}

// From lines of fdinfo like "lock: 1: POSIX  ADVISORY  WRITE 4242 08:01:123 0 EOF". /proc/locks
// names only the process that took a lock, and reading it holds up all locking on the machine.
const LockOwners& OpenFiles::lock_owners_of(const Descriptor& descriptor) {
  const auto [place, is_new] = lock_owners_.try_emplace(descriptor.inode);
  if (!is_new) return place->second;
  for (const Descriptor* use : by_inode_[descriptor.inode]) {
    progress_++;
    const std::string info = read_descriptor_info(use->tid, use->fd);
    // Since the census, the number may have gone to another file.
    if (to_number<uint64_t>(labelled_value(info, "ino")) != use->inode_number) continue;
    for (const std::string_view line : split(info, "\n")) {
      const std::vector<std::string_view> words = split(line, white_space);
      if (words.size() != 9 || words[0] != "lock:" || words[3] != "ADVISORY") continue;
      const bool is_posix = words[2] == "POSIX";
      LockOwner& owner = place->second[is_posix ? use->table : use->file];
      owner.pids.insert(use->pid);
      if (!is_posix) owner.files.insert(use->file);
      owner.locks.push_back({std::string(words[2]), words[4] == "WRITE",
                             to_number<int64_t>(words[7]).value_or(0),
                             to_number<int64_t>(words[8]).value_or(INT64_MAX)});
    }
  }
  return place->second;
}

const TcpTable& OpenFiles::tcp_table(uint32_t tid) {
  return tcp_tables_.try_emplace(read_link(task_path(tid, "ns/net")), task_path(tid, "net"))
      .first->second;
}

std::string OpenFiles::label_of(const pfx_census_thread& thread, int fd) {
  const Descriptor* const descriptor = find(thread, fd);
  const std::string tcp = descriptor != nullptr && descriptor->channel.kind == PFX_CHANNEL_INET
                              ? tcp_table(thread.tid).label_of(descriptor->channel.id)
                              : "";
  return tcp.empty() ? read_link(task_path(thread.tid, fmt::format("fd/{}", fd))) : tcp;
}

int64_t OpenFiles::other_references(uint64_t file) const {
  uint64_t references = 0;
  std::set<std::pair<uint64_t, int>> descriptors;  // a census may list a table more than once
  for (const Descriptor* use : by_file_.at(file)) {
    references = std::max<uint64_t>(references, use->references);
    descriptors.emplace(use->table, use->fd);
  }
  return static_cast<int64_t>(references - descriptors.size());
}

int64_t OpenFiles::mappings_of(uint64_t file) {
  std::set<uint32_t> pids;
  int64_t count = 0;
  for (const Descriptor* use : by_file_.at(file)) {
    const pfx_census_thread* const thread = tasks_.thread(use->tid);
    if (use->channel.kind != PFX_CHANNEL_NONE || !thread || !pids.insert(use->pid).second) continue;
    count +=
        std::ranges::count(tasks_.mappings_of(*thread), use->inode_number, &MappedRange::inode);
  }
  return count;
}

}  // namespace pfx
