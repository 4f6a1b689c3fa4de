#include "pfx/target/tcp_table.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>

#include <array>
#include <string_view>
#include <vector>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"

namespace pfx {
namespace {

constexpr size_t word_digits = 8;

// A server that listens on IPv6 sees an IPv4 client's address in its mapped form.
std::string plain_address(std::string_view address) {
  constexpr std::string_view mapped = "0000000000000000FFFF0000";
  return std::string(address.starts_with(mapped) ? address.substr(mapped.size()) : address);
}

bool is_ipv6(std::string_view end) { return end.find(':') > word_digits; }

// The kernel prints the address as 32-bit words in the host's order.
std::string readable(std::string_view end) {
  std::array<uint32_t, 4> words{};
  const size_t colon = end.find(':');
  for (size_t i = 0; i < words.size() && i * word_digits < std::min(colon, end.size()); i++) {
    words[i] = to_number<uint32_t>(end.substr(i * word_digits, word_digits), 16).value_or(0);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_ipv6(end) ? AF_INET6 : AF_INET, words.data(), text.data(), text.size());
  const unsigned port = to_number<unsigned>(end.substr(colon + 1), 16).value_or(0);
  return is_ipv6(end) ? fmt::format("[{}]:{}", text.data(), port)
                      : fmt::format("{}:{}", text.data(), port);
}

}  // namespace

TcpTable::TcpTable(const std::string& folder) {
  for (const char* name : {"/tcp", "/tcp6"}) {
    const std::string table = read_file(folder + name).value_or("");
    for (const std::string_view line : split(table, "\n")) {
      const std::vector<std::string_view> row = split(line, " ");
      const std::optional<uint64_t> inode =
          row.size() > 9 ? to_number<uint64_t>(row[9]) : std::nullopt;
      if (!inode) continue;
      const int state = to_number<int>(row[3], 16).value_or(0);
      // Without an inode in any other state, it has been closed.
      if (*inode == 0 && state != TCP_ESTABLISHED && state != TCP_CLOSE_WAIT &&
          state != TCP_SYN_RECV) {
        continue;
      }
      if (*inode != 0) ends_[*inode] = {std::string(row[1]), std::string(row[2])};
      inodes_[{plain_address(row[1]), plain_address(row[2])}] = *inode;
      if (state == TCP_SYN_SENT) connecting_.insert(*inode);
      if (state == TCP_LISTEN) {
        listeners_[plain_address(row[1])].push_back({*inode, !row[4].ends_with(":00000000")});
      }
    }
  }
}

uint64_t TcpTable::peer_of(uint64_t inode) const {
  const auto own = ends_.find(inode);
  if (own == ends_.end()) return 0;
  const auto& [local, remote] = own->second;
  const auto peer = inodes_.find({plain_address(remote), plain_address(local)});
  return peer == inodes_.end() ? 0 : peer->second;
}

std::vector<uint64_t> TcpTable::listeners_awaited_by(uint64_t inode) const {
  const auto own = ends_.find(inode);
  if (own == ends_.end()) return {};
  const std::string local = plain_address(own->second.first);
  const std::string remote = plain_address(own->second.second);
  const size_t colon = remote.find(':');
  // While the backlog is full the server has no row, so only the address shows that it is here.
  const bool is_here =
      local.starts_with(remote.substr(0, colon + 1)) || readable(remote).starts_with("127.");
  const auto peer = inodes_.find({remote, local});
  if (peer != inodes_.end() ? peer->second != 0 : !(is_here && connecting_.contains(inode))) {
    return {};
  }
  // The kernel prefers the very address, then any of its family, then any of IPv6.
  const std::string port = remote.substr(colon);
  for (const std::string& address :
       {remote, std::string(colon, '0') + port, std::string(4 * word_digits, '0') + port}) {
    const auto found = listeners_.find(address);
    if (found == listeners_.end()) continue;
    std::vector<uint64_t> inodes;
    for (const Listener& listener : found->second) {
      if (listener.has_backlog) inodes.push_back(listener.inode);
    }
    return inodes;
  }
  return {};
}

std::string TcpTable::label_of(uint64_t inode) const {
  const auto own = ends_.find(inode);
  if (own == ends_.end()) return {};
  const auto& [local, remote] = own->second;
  return fmt::format("TCP{}:[{}{}]", is_ipv6(local) ? "v6" : "", readable(local),
                     remote.ends_with(":0000") ? "" : "->" + readable(remote));
}

}  // namespace pfx
