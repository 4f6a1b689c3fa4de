#include "pfx/target/tcp_table.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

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
      const uint64_t inode = row.size() > 9 ? to_number<uint64_t>(row[9]).value_or(0) : 0;
      if (inode == 0) continue;
      ends_[inode] = {std::string(row[1]), std::string(row[2])};
      inodes_[{plain_address(row[1]), plain_address(row[2])}] = inode;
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

std::string TcpTable::label_of(uint64_t inode) const {
  const auto own = ends_.find(inode);
  if (own == ends_.end()) return {};
  const auto& [local, remote] = own->second;
  return fmt::format("TCP{}:[{}{}]", is_ipv6(local) ? "v6" : "", readable(local),
                     remote.ends_with(":0000") ? "" : "->" + readable(remote));
}

}  // namespace pfx
