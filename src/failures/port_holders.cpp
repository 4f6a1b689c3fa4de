#include "pfx/failures/port_holders.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <fstream>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"

namespace pfx {
namespace {

using Deadline = std::chrono::steady_clock::time_point;

bool has_passed(Deadline deadline) { return std::chrono::steady_clock::now() > deadline; }

// The kernel prints an address as 32-bit words in the host's order.
std::string host_from_hex(std::string_view hex) {
  constexpr size_t word_digits = 8;
  std::string host;
  for (; hex.size() >= word_digits; hex.remove_prefix(word_digits)) {
    const uint32_t word = to_number<uint32_t>(hex.substr(0, word_digits), 16).value_or(0);
    host += as_text(bytes_of(word));
  }
  return host;
}

bool hosts_overlap(std::string_view one, std::string_view other) {
  using namespace std::string_view_literals;
  constexpr auto mapped_prefix = "\0\0\0\0\0\0\0\0\0\0\xff\xff"sv;
  if (one.starts_with(mapped_prefix)) one.remove_prefix(mapped_prefix.size());
  if (other.starts_with(mapped_prefix)) other.remove_prefix(mapped_prefix.size());
  const auto covers = [](std::string_view any, std::string_view host) {
    return any.size() >= host.size() && any.find_first_not_of('\0') == std::string_view::npos;
  };
  return one == other || covers(one, other) || covers(other, one);
}

struct PortUse {
  uint64_t holder = 0;  // the socket's inode
  bool lingers = false;
  bool has_connections = false;
};

void search_table(const std::string& path, const SocketAddress& address, bool is_datagram,
                  Deadline deadline, PortUse& use) {
  constexpr size_t local_column = 1, state_column = 3, inode_column = 9;
  const std::string port = fmt::format(":{:04X}", address.port);
  std::ifstream table(path);
  for (std::string line; use.holder == 0 && !has_passed(deadline) && std::getline(table, line);) {
    const std::vector<std::string_view> row = split(line, " ");
    if (row.size() <= inode_column || !row[local_column].ends_with(port)) continue;
    const std::string host = host_from_hex(without_suffix(row[local_column], port));
    if (!hosts_overlap(host, as_text(address.host()))) continue;
    const int state = to_number<int>(row[state_column], 16).value_or(0);
    if (is_datagram || state == TCP_LISTEN) {
      use.holder = to_number<uint64_t>(row[inode_column]).value_or(0);
    } else {
      (state == TCP_TIME_WAIT ? use.lingers : use.has_connections) = true;
    }
  }
}

std::optional<LateFinding> process_with_socket(uint64_t inode, Deadline deadline) {
  const std::string wanted = fmt::format("socket:[{}]", inode);
  for (const uint32_t pid : numbered_entries("/proc")) {
    for (const uint32_t descriptor : numbered_entries(fmt::format("/proc/{}/fd", pid))) {
      if (has_passed(deadline)) return LateFinding{.kind = PFX_FINDING_SKIPPED};
      if (read_link(fmt::format("/proc/{}/fd/{}", pid, descriptor)) != wanted) continue;
      const std::string comm = read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
      return LateFinding{.kind = PFX_FINDING_PORT_HOLDER,
                         .pid = pid,
                         .text = std::string(without_suffix(comm, "\n"))};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<LateFinding> find_port_holder(const std::string& process,
                                            const SocketAddress& address, bool is_datagram,
                                            Deadline deadline) {
  const bool is_ipv6 = address.length == sizeof(in6_addr);
  PortUse use;
  // The address's own family comes first, since a socket on [::] need not take IPv4 too.
  for (const bool of_ipv6 : {is_ipv6, !is_ipv6}) {
    search_table(
        fmt::format("{}/net/{}{}", process, is_datagram ? "udp" : "tcp", of_ipv6 ? "6" : ""),
        address, is_datagram, deadline, use);
  }
  if (use.holder != 0) return process_with_socket(use.holder, deadline);
  if (has_passed(deadline)) return LateFinding{.kind = PFX_FINDING_SKIPPED};
  if (use.lingers && !use.has_connections) return LateFinding{.kind = PFX_FINDING_PORT_LINGERS};
  return std::nullopt;
}

}  // namespace pfx
