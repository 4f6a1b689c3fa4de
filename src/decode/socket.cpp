#include "pfx/decode/socket.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>

namespace pfx {
namespace {

SocketAddress address_with(std::string_view bytes, uint16_t port, bool is_unix) {
  SocketAddress address{.is_unix = is_unix, .port = port};
  address.length = static_cast<uint8_t>(bytes.copy(address.bytes.data(), address.bytes.size()));
  return address;
}

// An abstract name begins with a NUL, and may hold more.
SocketAddress unix_address(std::string_view name) {
  return address_with(name.starts_with('\0') ? name : name.substr(0, name.find('\0')), 0, true);
}

}  // namespace

SocketAddress SocketAddress::of(Bytes sockaddr) {
  const auto four = load<sockaddr_in>(sockaddr);
  const auto six = load<sockaddr_in6>(sockaddr);
  if (four.sin_family == AF_UNIX)
    return unix_address(as_text(sockaddr).substr(sizeof(sa_family_t)));
  if (four.sin_family == AF_INET && sockaddr.size() >= sizeof four)
    return address_with(as_text(bytes_of(four.sin_addr)), ntohs(four.sin_port), false);
  if (four.sin_family == AF_INET6 && sockaddr.size() >= offsetof(sockaddr_in6, sin6_scope_id))
    return address_with(as_text(bytes_of(six.sin6_addr)), ntohs(six.sin6_port), false);
  return {};
}

std::string_view SocketAddress::path() const {
  return is_unix && !empty() && bytes[0] != '\0' ? as_text(host()) : "";
}

std::string SocketAddress::text(bool any_port) const {
  if (empty() || !path().empty()) return std::string(path());
  if (is_unix) return "@" + std::string(as_text(host()).substr(1));
  const bool is_v6 = length == sizeof(in6_addr);
  std::array<char, INET6_ADDRSTRLEN> name{};
  inet_ntop(is_v6 ? AF_INET6 : AF_INET, bytes.data(), name.data(), name.size());
  return fmt::format("{}{}{}:{}", is_v6 ? "[" : "", name.data(), is_v6 ? "]" : "",
                     any_port ? "*" : std::to_string(port));
}

std::string SocketAddress::identity() const {
  using namespace std::string_view_literals;
  constexpr auto mapped_prefix = "\0\0\0\0\0\0\0\0\0\0\xff\xff"sv;
  std::string_view name = as_text(host());
  if (!is_internet()) return std::string(name);
  if (name.starts_with(mapped_prefix)) name.remove_prefix(mapped_prefix.size());
  if (name.find_first_not_of('\0') == std::string_view::npos)
    name = name.size() == sizeof(in_addr) ? "\x7f\0\0\1"sv : as_text(bytes_of(in6addr_loopback));
  return std::string(name).append(as_text(bytes_of(port)));
}

std::array<SocketAddress, 2> internet_ends(const pfx_endpoints& ends) {
  if (ends.family != AF_INET && ends.family != AF_INET6) return {};
  const auto end = [&](Bytes host, uint16_t port) {
    const size_t size = port == 0 ? 0 : ends.family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr);
    return address_with(as_text(host.first(size)), port, false);
  };
  return {end(bytes_of(ends.local), ends.local_port), end(bytes_of(ends.remote), ends.remote_port)};
}

std::optional<Socket> Socket::of(const Descriptor& descriptor) {
  constexpr uint16_t multipath_tcp = 262;
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  if (!target) return std::nullopt;
  Socket socket;
  socket.inode_ = target->facts().inode;
  if (target->facts().detail == PFX_DETAIL_SOCKET) {
    socket.state_ = target->facts().id;
    socket.quiet_ns_ = target->facts().value;
  }
  const pfx_endpoints& ends = socket.ends_ = target->endpoints();
  const bool is_inet = ends.family == AF_INET || ends.family == AF_INET6;
  const bool is_tcp = ends.protocol == IPPROTO_TCP || ends.protocol == multipath_tcp;
  if (socket.is_unix() || (is_inet && (is_tcp || socket.is_udp()))) return socket;
  return std::nullopt;
}

bool Socket::is_unix() const { return ends_.family == AF_UNIX; }
bool Socket::is_udp() const { return ends_.protocol == IPPROTO_UDP; }
bool Socket::is_connecting() const { return is_tcp() && ends_.state == TCP_SYN_SENT; }
bool Socket::peer_has_ended() const { return is_tcp() && ends_.state == TCP_CLOSE_WAIT; }
bool Socket::is_closed() const { return is_tcp() && ends_.state == TCP_CLOSE; }

SocketAddress Socket::local() const {
  if (!is_unix()) return internet_ends(ends_)[0];
  return unix_address({ends_.name, std::min<size_t>(ends_.name_length, sizeof ends_.name)});
}

std::string Socket::peer() const {
  if (!is_unix()) return internet_ends(ends_)[1].text();
  const std::string_view names(ends_.name, sizeof ends_.name);
  const SocketAddress name = unix_address(
      names.substr(std::min<size_t>(ends_.name_length, names.size()), ends_.peer_name_length));
  if (!name.empty()) return name.text();
  return ends_.peer != 0 ? fmt::format("socket:[{}]", ends_.peer) : "";
}

}  // namespace pfx
