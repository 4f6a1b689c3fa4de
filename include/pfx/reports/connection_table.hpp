#pragma once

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

  std::string_view protocol;
  uint64_t inode = 0;
  std::string local;
  std::string peer;
  bool local_is_final = false;
  std::shared_ptr<const User> user;  // the last process to use it, other than by closing it
  int descriptor = -1;               // by which that process did
  bool start_seen = false;           // if not, start_ns is when it was first used
  int error = 0;                     // the first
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

// Gathers calls into connections, and tells each one's Conversation what they did. A socket goes by
// its inode, so it is the same one under any descriptor and in any process. When the table is full,
// its less interesting half joins others().
class ConnectionTable {
 public:
  static bool concerns(const Syscall* syscall);

  void start(uint64_t time_ns) { start_ns_ = time_ns; }
  // Takes a call that has not ended too, if it is the last that is heard of it.
  void add(const Call& call);
  void end_process(const ThreadEnd& last_thread);
  // The longest wait first.
  std::vector<const Connection*> finish(uint64_t end_ns);
  const OtherConnections& others() const { return others_; }

 private:
  // The connections of one socket.
  struct SocketRows {
    std::map<std::string, Connection> by_peer;  // by SocketAddress::identity()
    Connection* connected = nullptr;
    // Whom an unconnected socket has lately talked to, and so waits for when it reads or polls.
    std::vector<Connection*> partners;
    bool has_listened = false;  // since it last wrote, so its next write begins another round
    bool has_ever_listened = false;
    bool bind_seen = false;
  };
  // One socket, as one call found it.
  struct Use {
    const Call& call;
    const Socket& socket;
    int descriptor;
    SocketRows& rows;

    Conversation::Act act() const { return {call.entry_ns, call.exit_ns, call.thread}; }
    // By this time had happened whatever the call found: a handshake, or the arrival of data.
    uint64_t settled_ns() const {
      return call.entry_ns - std::min(socket.quiet_ns(), call.entry_ns);
    }
  };

  template <typename Visit>
  void with_socket(const Descriptor* descriptor, const Call& call, Visit visit);
  template <typename Visit>
  static void for_each_partner(const Use& use, Visit visit);
  Connection& row_for(const Use& use, const SocketAddress& peer);
  Connection* connected_row(const Use& use, bool may_be_new);
  Connection* row_of_transfer(const Use& use, const Transfer& transfer);
  const std::shared_ptr<Connection::User>& user_of(const Thread& thread);
  void touch(Connection& row, const Use& use);
  static void observe(Connection& row, const Use& use);

  void transfer(const Use& use, const Transfer& transfer, const CallMeaning& meaning);
  static void note_partner(const Use& use, Connection& row, bool is_read);
  void look(const Use& use, bool insists, int failure, bool is_at_end);
  void peek(const Use& use, const CallMeaning& meaning);
  void poll(const CallMeaning& meaning);
  void watch(const Use& use, const CallMeaning& meaning);
  void use_option(const Use& use, const CallMeaning& meaning);
  void accept(const Use& use, const SocketAddress& peer);
  void connect(const Use& use, const SocketAddress& peer);
  void close(const Use& use);
  void close_range(const CallMeaning& meaning);
  void make_room(uint64_t now_ns);

  MeaningReader reader_;
  std::vector<Transfer> transfers_;
  std::unordered_map<uint64_t, SocketRows> sockets_;  // by node and inode
  size_t row_count_ = 0;
  PerProcess<std::shared_ptr<Connection::User>> users_;
  OtherConnections others_;
  uint64_t start_ns_ = 0;
};

}  // namespace pfx
