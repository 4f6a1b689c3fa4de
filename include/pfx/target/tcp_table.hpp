#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

namespace pfx {

// The TCP sockets of one network namespace, by inode, as they were when this was made.
class TcpTable {
 public:
  // `folder` is /proc/net, or /proc/PID/net.
  explicit TcpTable(const std::string& folder);

  // The socket at the other end, if that is in the same namespace; otherwise 0.
  uint64_t peer_of(uint64_t inode) const;
  // As -yy shows it: "TCP:[127.0.0.1:80->127.0.0.1:4242]". Empty if the table lacks the socket.
  std::string label_of(uint64_t inode) const;

 private:
  using Ends = std::pair<std::string, std::string>;  // local and remote, in the kernel's hex

  std::map<uint64_t, Ends> ends_;
  std::map<Ends, uint64_t> inodes_;  // with IPv4 addresses never in their mapped form
};

}  // namespace pfx
