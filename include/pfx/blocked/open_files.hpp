// Who has which file open, from /proc. It never asks a file system, which may be the one that
// hangs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "pfx/blocked/tasks.hpp"
#include "pfx/target/tcp_table.hpp"

namespace pfx {

// One descriptor of one task.
struct OpenFile {
  // `label` is empty if there is no such descriptor.
  OpenFile(uint32_t owner_tid, int number);

  bool is_path() const { return label.starts_with('/'); }
  bool is_pipe() const { return label.starts_with("pipe:["); }
  bool is_socket() const { return label.starts_with("socket:["); }
  // The text of its fdinfo file.
  std::string read_info() const;

  uint32_t tid;
  int fd;
  std::string label;  // where its link points
};

// An index of every descriptor on the machine. Its parts are built when they are first needed.
// Looking at a socket may move the calling thread to that socket's network namespace.
class OpenFiles {
 public:
  OpenFiles(Tasks& tasks, Progress& progress) : tasks_(tasks), progress_(progress) {}

  struct Use {
    uint32_t pid;
    OpenFile file;
  };

  // The descriptors through which this file is locked, in the order of their pids.
  const std::vector<const Use*>& locking_uses_of(const OpenFile& file);
  // The processes at the other end of a pipe, a FIFO or a local socket.
  const std::vector<uint32_t>& other_end_of(const OpenFile& file);
  // With the addresses of a TCP socket.
  std::string label_of(const OpenFile& file);
  // False if some descriptors were out of reach, so that a list of processes may lack some.
  bool is_complete() const { return is_complete_; }

 private:
  // All descriptors of the same pipe, socket or file as this one.
  const std::vector<Use>& uses_of(const OpenFile& file);
  void index_descriptors();
  void index_paths();
  std::string identity_of(const OpenFile& file);
  std::string socket_at_other_end(const OpenFile& socket);
  const TcpTable& tcp_table(uint32_t tid);

  Tasks& tasks_;
  Progress& progress_;
  bool is_indexed_ = false;
  bool is_complete_ = true;
  std::map<std::string, std::vector<Use>> uses_;  // by identity_of()
  std::map<std::string, std::vector<const Use*>> locking_uses_;
  std::vector<Use> unindexed_paths_;
  std::map<std::string, std::string> devices_;                         // by mount id
  std::map<std::pair<std::string, int>, std::vector<uint32_t>> ends_;  // by identity and mode
  std::map<std::string, TcpTable> tcp_tables_;                         // by network namespace
};

}  // namespace pfx
