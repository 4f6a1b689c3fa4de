// Who has which file open. It never asks a file system, which may be the one that hangs.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "pfx/blocked/tasks.hpp"
#include "pfx/target/tcp_table.hpp"

namespace pfx {

// The text of a descriptor's fdinfo file.
std::string read_descriptor_info(uint32_t tid, int fd);

// Those that have the other end of a channel, or one lock.
struct Holders {
  void add(const pfx_census_descriptor& descriptor) {
    pids.insert(descriptor.pid);
    files.insert(descriptor.file);
  }

  std::set<uint32_t> pids;
  std::set<uint64_t> files;  // the open file descriptions through which they have it
};

struct OtherEnd : Holders {
  bool is_unaccepted = false;   // they have the socket that listens
  bool has_every_file = false;  // of a pipe: the kernel counts no more than `files`
};

struct FileLock {
  std::string kind;  // FLOCK, POSIX or OFDLCK
  bool is_exclusive = false;
  int64_t first = 0;
  int64_t last = INT64_MAX;
};

// The locks that one owner has on one file.
struct LockOwner : Holders {
  std::vector<FileLock> locks;
};
// A POSIX lock's owner is a table of descriptors, and any other's an open file description.
using LockOwners = std::map<uint64_t, LockOwner>;

// An index of a census's descriptors. Its answers are worked out when they are first needed.
class OpenFiles {
 public:
  using Descriptor = pfx_census_descriptor;

  OpenFiles(const Census& census, Tasks& tasks, Progress& progress);

  // Null unless it is a channel, or its file has been locked.
  const Descriptor* find(const pfx_census_thread& thread, int fd) const;
  // `tid` is a thread in the network namespace of the channel.
  const OtherEnd& other_end_of(const pfx_channel& channel, uint32_t tid);
  const LockOwners& lock_owners_of(const Descriptor& descriptor);
  // Where its link in /proc points, or the addresses of a TCP socket.
  std::string label_of(const pfx_census_thread& thread, int fd);

  // How many references to an open file description are not descriptors in sight.
  int64_t other_references(uint64_t file) const;
  // How many of those may be mappings, in the processes that have it open.
  int64_t mappings_of(uint64_t file);

 private:
  using Index = std::map<uint64_t, std::vector<const Descriptor*>>;

  OtherEnd holders_of(uint64_t id, const pfx_channel& near_end);
  OtherEnd other_end_of_tcp(const pfx_channel& channel, uint32_t tid);
  const TcpTable& tcp_table(uint32_t tid);

  Tasks& tasks_;
  Progress& progress_;
  std::map<std::pair<uint64_t, int>, const Descriptor*> by_table_;
  Index by_channel_;
  Index by_file_;
  Index by_inode_;
  std::map<std::tuple<uint64_t, uint64_t, bool, bool>, OtherEnd> other_ends_;
  std::map<uint64_t, LockOwners> lock_owners_;  // by inode
  std::map<std::string, TcpTable> tcp_tables_;  // by network namespace
};

}  // namespace pfx
