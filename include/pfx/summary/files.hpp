#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pfx/decode/named_files.hpp"
#include "pfx/decode/transfers.hpp"
#include "pfx/summary/config.hpp"

namespace pfx {

inline constexpr std::string_view unknown_file = "(unknown)";

// One file's part in a call.
struct FileUse {
  std::string identity;  // its path, or "socket:[inode]", which a bind or connect does not change
  std::string label;     // a socket's endpoints; empty for others
  std::string peer;      // a socket's other end, if that was asked for and is known
  std::optional<Socket> socket;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
};

// Finds the files that a call names by descriptor or path, or opens. A poll, select or epoll_wait
// has at most one, which it waited for, so that its time is counted once.
class FileFinder {
 public:
  explicit FileFinder(SummaryKeys by) : finds_peers_(by.has(SummaryBy::peer)) {}

  // What must be captured of a call for its files to be found.
  static CaptureOptions copies(Abi abi, const Syscall* syscall, SummaryKeys by);

  // Each file once, or once for each of its peers. Valid until the next call.
  std::span<const FileUse> files_of(const Call& call);

  // The file's own path, if an open has shown that `path` leads through a link to a folder.
  const std::string& real_path(const std::string& path) const;

 private:
  FileUse& use_of(std::string_view identity, std::string_view peer = {});
  // Null if the descriptor is not open.
  FileUse* use_of(const Descriptor& descriptor, const SocketAddress& address);
  std::string peer_of(const Descriptor& descriptor, const SocketAddress& address);
  void take_opened_file(const Descriptor& opened);
  void note_connect(const CallMeaning& meaning);

  bool finds_peers_;
  const FleetNode* node_ = nullptr;  // of the current call
  MeaningReader reader_;
  std::vector<Transfer> transfers_;
  NamedFiles named_files_;
  std::vector<FileUse> files_;  // the first `count_`; the rest are kept for their capacity
  size_t count_ = 0;
  std::map<std::string, std::string> real_paths_;  // empty for a path that has led to several
  // By inode. A socket has no peer before its connect, nor after one that was refused.
  std::unordered_map<uint64_t, std::string> connected_to_;
  PathBuffer path_{};
  TextBuffer socket_;
};

}  // namespace pfx
