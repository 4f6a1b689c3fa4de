#pragma once

#include <array>
#include <optional>
#include <string>

#include "pfx/decode/descriptor.hpp"

namespace pfx {

// An internet or Unix socket's address.
struct SocketAddress {
  // From a sockaddr; of any other family, it is empty.
  static SocketAddress of(Bytes sockaddr);

  bool empty() const { return length == 0; }
  bool is_internet() const { return !empty() && !is_unix; }
  Bytes host() const { return std::as_bytes(std::span(bytes).first(length)); }  // 4 or 16 bytes
  // Of a Unix socket in the file system; otherwise empty.
  std::string_view path() const;
  // "127.0.0.1:80", "[::1]:80", a path or "@name". Raw bytes. With `any_port`, the port is "*".
  std::string text(bool any_port = false) const;
  // Bytes that are equal for all ways to write one destination: an IPv4 address and its mapped
  // form, or the unspecified address and the loopback one, which the kernel takes it for.
  std::string identity() const;

  bool is_unix = false;
  uint16_t port = 0;
  uint8_t length = 0;
  std::array<char, 126> bytes;  // the host, or the name
};

// A TCP, UDP or Unix socket, as a call found it.
class Socket {
 public:
  // Empty for any other descriptor.
  static std::optional<Socket> of(const Descriptor& descriptor);

  uint64_t inode() const { return inode_; }
  bool is_unix() const;
  bool is_udp() const;
  bool is_tcp() const { return !is_unix() && !is_udp(); }
  std::string_view protocol() const { return is_unix() ? "Unix" : is_udp() ? "UDP" : "TCP"; }
  bool has_peer() const { return ends_.remote_port != 0 || ends_.peer != 0; }
  const pfx_endpoints& ends() const { return ends_; }
  // Recordings by earlier releases have no flags, no pending error and no time.
  bool is(pfx_socket_flags flag) const { return state_ & flag; }
  int pending_error() const { return static_cast<int>(state_ >> PFX_SOCKET_ERROR_SHIFT); }
  // How long before the call TCP last sent or received a packet; 0 for other protocols.
  uint64_t quiet_ns() const { return quiet_ns_; }
  bool carries_datagrams() const { return is_udp() || is(PFX_SOCKET_DATAGRAM); }
  // Of TCP. A closed one was never connected, or has failed or ended.
  bool is_connecting() const;
  bool is_closed() const;
  bool peer_has_ended() const;
  SocketAddress local() const;  // empty if it has none yet
  // As text. A Unix socket's peer that has no name is "socket:[INODE]".
  std::string peer() const;

 private:
  uint64_t inode_ = 0;
  pfx_endpoints ends_{};
  uint32_t state_ = 0;
  uint64_t quiet_ns_ = 0;
};

// The two ends of an internet socket of any protocol; one without a port is empty.
std::array<SocketAddress, 2> internet_ends(const pfx_endpoints& ends);

}  // namespace pfx
