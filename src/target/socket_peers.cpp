#include "pfx/target/socket_peers.hpp"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include "pfx/base/unique_fd.hpp"
#include "pfx/target/tcp_table.hpp"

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

}  // namespace

uint64_t socket_peer(uint64_t inode) {
  const uint64_t peer = unix_peer(inode);
  return peer ? peer : TcpTable("/proc/net").peer_of(inode);
}

}  // namespace pfx
