#include "pfx/target/socket_peers.hpp"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include <map>

#include "pfx/base/files.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/words.hpp"

namespace pfx {
namespace {

uint64_t unix_peer(uint64_t inode) {
  struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
            {.sdiag_family = AF_UNIX,
             .udiag_ino = static_cast<__u32>(inode),
             .udiag_show = UDIAG_SHOW_PEER,
             .udiag_cookie = {~0U, ~0U}}};
  // The peer is the only attribute asked for, so it comes first.
  struct {
    nlmsghdr header;
    unix_diag_msg body;
    rtattr attribute;
    uint32_t peer;
  } reply{};
  const UniqueFd kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const bool answered = send(kernel.get(), &request, sizeof request, 0) > 0 &&
                        recv(kernel.get(), &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply;
  return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                 reply.attribute.rta_type == UNIX_DIAG_PEER
             ? reply.peer
             : 0;
}

// A server that listens on IPv6 sees an IPv4 client's address in its mapped form.
std::string plain_address(std::string_view address) {
  constexpr std::string_view mapped = "0000000000000000FFFF0000";
  return std::string(address.starts_with(mapped) ? address.substr(mapped.size()) : address);
}

uint64_t tcp_peer(uint64_t inode) {
  std::map<std::pair<std::string, std::string>, uint64_t> by_ends;
  for (const char* path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const std::string table = read_file(path).value_or("");
    for (const std::string_view line : split(table, "\n")) {
      const std::vector<std::string_view> row = split(line, " ");
      const auto number = row.size() > 9 ? to_number<uint64_t>(row[9]) : std::nullopt;
      if (number) by_ends[{plain_address(row[1]), plain_address(row[2])}] = *number;
    }
  }
  for (const auto& [ends, number] : by_ends) {
    if (number != inode) continue;
    const auto peer = by_ends.find({ends.second, ends.first});
    return peer == by_ends.end() ? 0 : peer->second;
  }
  return 0;
}

}  // namespace

uint64_t socket_peer(uint64_t inode) {
  const uint64_t peer = unix_peer(inode);
  return peer ? peer : tcp_peer(inode);
}

}  // namespace pfx
