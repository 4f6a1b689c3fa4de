#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/decode/transfers.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/reports/conversation.hpp"

namespace pfx {

// The talk between one socket and one peer. Addresses and data are raw bytes.
struct Connection {
  struct User {
    uint32_t pid = 0;
    const FleetNode* node = nullptr;
    std::string comm;
    std::optional<uint64_t> exit_ns;
    bool lives_on = false;  // at exit_ns it only left the trace
    // Its latest poll of more descriptors than were captured, which may be any of its sockets.
    std::optional<Conversation::Act> long_list_poll;
  };

  // When it was closed or its user exited; empty while it is open.
  std::optional<uint64_t> end_ns() const { return closed_ns ? closed_ns : user->exit_ns; }
  bool is_open() const { return !end_ns() || (!closed_ns && user->lives_on); }
  uint64_t duration_ns(uint64_t now_ns) const {
    return std::max(end_ns().value_or(now_ns), start_ns) - start_ns;
  }
  Side side() const;
  // Its conversation, with the waits that are under way ended now.
  Conversation stopped_at(uint64_t now_ns) const;

  std::string_view protocol;
  uint64_t inode = 0;
  std::string local;
  std::string peer;
  bool local_is_final = false;
  std::shared_ptr<const User> user;    // the last process to use it, other than by closing it
  std::optional<uint32_t> descriptor;  // by which that process did
  bool start_seen = false;             // if not, start_ns is when it was first used
  int error = 0;                       // the first
  uint64_t start_ns = 0;
  std::optional<uint64_t> closed_ns;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  std::string first_bytes;
  Conversation conversation;
};

// Rows that are shown as one.
struct OtherConnections {
  void add(const Connection& connection);

  uint64_t count = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  uint64_t errors = 0;
};

// The connections of one socket. Only one for datagrams has several at a time.
struct SocketRows {
  template <typename Visit>
  void for_each_partner(Visit visit) const {
    if (connected) return visit(*connected);
    for (Connection* const row : partners) visit(*row);
  }

  std::map<std::string, Connection> by_peer;  // by SocketAddress::identity()
  Connection* connected = nullptr;
  // Whom an unconnected socket has lately talked to, and so waits for when it reads or polls.
  std::vector<Connection*> partners;
  bool has_listened = false;  // it has read or polled since it last wrote
  bool has_ever_listened = false;
  bool bind_seen = false;
};

// One socket, as one call found it.
struct SocketUse {
  Conversation::Act act() const { return {call.entry_ns, call.exit_ns, call.thread}; }
  // Whatever the call found, such as a finished handshake or unread data, was there by this time.
  uint64_t settled_ns() const { return call.entry_ns - std::min(socket.quiet_ns(), call.entry_ns); }

  const Call& call;
  const Socket& socket;
  int descriptor;
  SocketRows& rows;
};

// Keeps the connections, and finds the one that a call is about. A socket goes by its inode, so it
// is the same one under any descriptor and in any process.
class ConnectionTable {
 public:
  void start(uint64_t time_ns) { start_ns_ = time_ns; }

  // Calls visit(SocketUse) if there is a descriptor, and it is a TCP, UDP or Unix socket.
  template <typename Visit>
  void with_socket(const Descriptor* descriptor, const Call& call, Visit visit);
  // Makes the row if there is none.
  Connection& row_for(const SocketUse& use, const SocketAddress& peer);
  // Null if the socket is not connected.
  Connection* connected_row(const SocketUse& use, bool may_be_new);
  // Null for a socket that merely waits for anyone to write to it.
  Connection* row_of_transfer(const SocketUse& use, const Transfer& transfer);
  static void note_partner(const SocketUse& use, Connection& row, bool is_read);

  // The call shows that its process has the connection open.
  void note_user(Connection& row, const SocketUse& use);
  bool is_user(const Connection& row, const Thread& thread) const;
  void note_long_list_poll(const Call& call);
  void close_range(const Call& call, uint32_t first, uint32_t last);
  void end_process(const ThreadEnd& last_thread);

  bool is_full() const;
  // The table's less interesting half joins others().
  void make_room(uint64_t now_ns, const std::function<void(const Connection&)>& on_eviction);
  // The longest wait first.
  std::vector<const Connection*> finish(uint64_t end_ns);
  const OtherConnections& others() const { return others_; }

 private:
  const std::shared_ptr<Connection::User>& user_of(const Thread& thread);

  std::unordered_map<uint64_t, SocketRows> sockets_;  // by node and inode
  size_t row_count_ = 0;
  PerProcess<std::shared_ptr<Connection::User>> users_;
  OtherConnections others_;
  uint64_t start_ns_ = 0;
};

template <typename Visit>
void ConnectionTable::with_socket(const Descriptor* descriptor, const Call& call, Visit visit) {
  const std::optional<Socket> socket = descriptor ? Socket::of(*descriptor) : std::nullopt;
  if (!socket) return;
  const uint64_t key = key_on(call.thread->node, socket->inode());
  const auto known = sockets_.find(key);
  SocketRows fresh;
  SocketRows& rows = known != sockets_.end() ? known->second : fresh;
  visit(SocketUse{call, *socket, descriptor->number, rows});
  const bool matters = !rows.by_peer.empty() || rows.bind_seen;
  if (known != sockets_.end()) {
    if (!matters) sockets_.erase(known);
  } else if (matters) {
    sockets_.emplace(key, std::move(fresh));
  }
}

}  // namespace pfx
