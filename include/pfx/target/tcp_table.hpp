#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace pfx {

// The TCP sockets of one network namespace, by inode, as they were when this was made.
class TcpTable {
 public:
  // `folder` is /proc/net, or /proc/PID/net.
  explicit TcpTable(const std::string& folder);

  // The socket at the other end, if that is in the same namespace; otherwise 0.
  uint64_t peer_of(uint64_t inode) const;
  // If the socket's connection has yet to be accepted in this namespace: those that may have it.
  std::vector<uint64_t> listeners_awaited_by(uint64_t inode) const;
  // As -yy shows it: "TCP:[127.0.0.1:80->127.0.0.1:4242]". Empty if the table lacks the socket.
  std::string label_of(uint64_t inode) const;

 private:
  using Ends = std::pair<std::string, std::string>;  // local and remote, in the kernel's hex

  struct Listener {
    uint64_t inode;
    bool has_backlog;
  };

  std::map<uint64_t, Ends> ends_;
  // In these, IPv4 addresses are never in their mapped form.
  std::map<Ends, uint64_t> inodes_;  // 0 for a connection that has yet to be accepted
  std::map<std::string, std::vector<Listener>> listeners_;
  std::set<uint64_t> connecting_;
};

}  // namespace pfx
