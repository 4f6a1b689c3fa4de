#include "pfx/reports/connection_table.hpp"

#include <algorithm>
#include <tuple>
#include "pfx/base/words.hpp"
#include "pfx/events/operation.hpp"

namespace pfx {
namespace {

constexpr size_t most_connections = 50'000;
constexpr size_t most_partners = 8;

// The kernel knows which end of a stream was accepted. Datagrams have no such thing, and their
// first speaker is the client. But a trace may begin between a request and its reply: then a socket
// that was never bound is a client, and one on a port of its own choice that starts by writing is a
// server.
Side side_of(const Socket& socket, bool bind_seen, bool has_listened) {
  if (socket.is(PFX_SOCKET_ACCEPTED)) return Side::server;
  if (socket.is(PFX_SOCKET_DIALED)) return Side::client;
  if (bind_seen || !socket.is_udp() || !socket.is(PFX_SOCKET_DATAGRAM)) return Side::unknown;
  if (socket.is(PFX_SOCKET_BOUND_PORT))
    return socket.has_peer() || has_listened ? Side::unknown : Side::server;
  return socket.is(PFX_SOCKET_BOUND_HOST) || !socket.has_peer() ? Side::unknown : Side::client;
}

void stop_waiting(const Connection& row, Conversation& conversation, uint64_t now_ns) {
  const uint64_t end_ns = row.end_ns().value_or(now_ns);
  if (const auto& poll = row.user->long_list_poll) {
    conversation.look({std::min(poll->entry_ns, end_ns), std::min(poll->exit_ns, end_ns)}, false);
  }
  conversation.stop(end_ns);
}

}  // namespace

Side Connection::side() const {
  const bool only_connected = conversation.side() == Side::unknown && start_seen;
  return only_connected ? Side::client : conversation.side();
}

Conversation Connection::stopped_at(uint64_t now_ns) const {
  Conversation so_far = conversation;
  stop_waiting(*this, so_far, now_ns);
  return so_far;
}

void OtherConnections::add(const Connection& connection) {
  ++count;
  bytes_read += connection.bytes_read;
  bytes_written += connection.bytes_written;
  errors += connection.error != 0;
}

Connection& ConnectionTable::row_for(const SocketUse& use, const SocketAddress& peer) {
  const auto [place, is_new] = use.rows.by_peer.try_emplace(peer.identity());
  Connection& row = place->second;
  if (!is_new) return row;
  ++row_count_;
  const Socket& socket = use.socket;
  row.protocol = socket.protocol();
  row.inode = socket.inode();
  row.peer = peer.empty() ? socket.peer() : peer.text();
  row.start_ns = use.call.entry_ns;
  row.user = user_of(*use.call.thread);
  // A server whose first act is a reply has owed it since the last packet, at least.
  const Side side = side_of(socket, use.rows.bind_seen, use.rows.has_ever_listened);
  const uint64_t silent_since_ns =
      side == Side::server ? std::max(use.settled_ns(), start_ns_) : row.start_ns;
  row.conversation = {side, socket.carries_datagrams(), std::min(silent_since_ns, row.start_ns)};
  return row;
}

Connection* ConnectionTable::connected_row(const SocketUse& use, bool may_be_new) {
  if (!use.rows.connected && may_be_new && use.socket.has_peer())
    use.rows.connected = &row_for(use, internet_ends(use.socket.ends())[1]);
  return use.rows.connected;
}

Connection* ConnectionTable::row_of_transfer(const SocketUse& use, const Transfer& transfer) {
  const bool is_read = transfer.direction == DataDirection::read;
  const SocketAddress& address = *transfer.address;
  const std::vector<Connection*>& partners = use.rows.partners;
  Connection* const connected = connected_row(use, true);
  const bool names_peer = use.socket.is_udp() || (use.socket.carries_datagrams() && !is_read);
  if (connected && (address.empty() || !names_peer)) return connected;

  Connection* const asked =
      partners.size() == 1 && partners[0]->side() == Side::client ? partners[0] : nullptr;
  // A read need not ask who sent the reply, and a Unix socket may spell its own path otherwise.
  const bool is_from_asked =
      is_read && asked &&
      (address.empty() ||
       (!address.path().empty() && file_name(address.path()) == file_name(asked->peer)));
  if (is_from_asked) return asked;
  return address.empty() && transfer.bytes == 0 ? nullptr : &row_for(use, address);
}

const std::shared_ptr<Connection::User>& ConnectionTable::user_of(const Thread& thread) {
  std::shared_ptr<Connection::User>& user = users_[*thread.process];
  if (!user) user = std::make_shared<Connection::User>(Connection::User{thread.pid, thread.node});
  if (user->comm.empty() || thread.tid == thread.pid) user->comm = thread.comm;
  return user;
}

// A client asks one or several peers, and then waits for them; a server turns to whoever wrote.
void ConnectionTable::note_partner(const SocketUse& use, Connection& row, bool is_read) {
  std::vector<Connection*>& partners = use.rows.partners;
  for (Connection* const other : partners) {
    if (is_read && other != &row) other->conversation.look(use.act(), false);
  }
  const bool is_reply = is_read && row.side() == Side::client;
  if (!is_reply && (is_read || use.rows.has_listened)) {
    for (Connection* const other : partners) {
      if (other != &row) other->conversation.watch(false, use.call.entry_ns);
    }
    partners.clear();
  }
  if (std::ranges::find(partners, &row) == partners.end()) {
    if (partners.size() == most_partners) partners.erase(partners.begin());
    partners.push_back(&row);
  }
  use.rows.has_listened = is_read;
  use.rows.has_ever_listened |= is_read;
}

void ConnectionTable::note_user(Connection& row, const SocketUse& use) {
  const Call& call = use.call;
  const std::shared_ptr<Connection::User>& user = user_of(*call.thread);
  if (row.user != user || call.entry_ns > row.closed_ns) {
    row.closed_ns.reset();  // that was another descriptor of the same socket
  } else if (call.operation == 0) {
    row.closed_ns = call.exit_ns;  // the call kept the socket open, though another thread closed it
  }
  row.user = user;
  row.descriptor = uses_fixed_file(call) ? std::nullopt : std::optional<uint32_t>(use.descriptor);
}

bool ConnectionTable::is_user(const Connection& row, const Thread& thread) const {
  const auto* const user = users_.find(*thread.process);
  return user && *user == row.user;
}

void ConnectionTable::note_long_list_poll(const Call& call) {
  if (const auto* const user = users_.find(*call.thread->process))
    (*user)->long_list_poll = {call.entry_ns, call.exit_ns};
}

void ConnectionTable::close_range(const Call& call, uint32_t first, uint32_t last) {
  if (!users_.find(*call.thread->process)) return;
  for (auto& [key, rows] : sockets_) {
    for (auto& [peer, row] : rows.by_peer) {
      const bool is_in_range = row.descriptor >= first && row.descriptor <= last;
      if (!row.closed_ns && is_in_range && is_user(row, *call.thread)) row.closed_ns = call.exit_ns;
    }
  }
}

void ConnectionTable::end_process(const ThreadEnd& last_thread) {
  const auto user = users_.take(*last_thread.thread->process);
  if (!user) return;
  (*user)->exit_ns = last_thread.time_ns;
  (*user)->lives_on = last_thread.detached;
}

bool ConnectionTable::is_full() const {
  return std::max(row_count_, sockets_.size()) >= most_connections;
}

void ConnectionTable::make_room(uint64_t now_ns,
                                const std::function<void(const Connection&)>& on_eviction) {
  struct Place {
    std::tuple<bool, uint64_t, uint64_t> interest;
    SocketRows* rows;
    std::map<std::string, Connection>::iterator row;
  };
  std::vector<Place> places;
  for (auto& [key, rows] : sockets_) {
    for (auto place = rows.by_peer.begin(); place != rows.by_peer.end(); ++place) {
      const Connection& row = place->second;
      const Conversation so_far = row.stopped_at(now_ns);
      // An open connection may yet turn out slow, so those that have ended go first.
      const bool is_open = !row.end_ns() && &row == rows.connected;
      const uint64_t wait_ns = so_far.longest() ? so_far.longest()->duration_ns : 0;
      places.push_back({{is_open, wait_ns, row.start_ns}, &rows, place});
    }
  }
  std::ranges::sort(places, {}, &Place::interest);
  places.resize(places.size() - std::min(places.size(), most_connections / 2));
  for (const Place& place : places) {
    Connection* const row = &place.row->second;
    others_.add(*row);
    on_eviction(*row);
    if (place.rows->connected == row) place.rows->connected = nullptr;
    std::erase(place.rows->partners, row);
    place.rows->by_peer.erase(place.row);
  }
  row_count_ -= places.size();
  std::erase_if(sockets_, [](const auto& each) { return each.second.by_peer.empty(); });
}

std::vector<const Connection*> ConnectionTable::finish(uint64_t end_ns) {
  std::vector<const Connection*> sorted;
  for (auto& [key, rows] : sockets_) {
    for (auto& [peer, row] : rows.by_peer) {
      stop_waiting(row, row.conversation, end_ns);
      // A client may have waited since before the server's first call.
      if (const auto& wait = row.conversation.longest())
        row.start_ns = std::min(row.start_ns, wait->since_ns);
      if (row.local.empty() && row.protocol == "Unix")
        row.local = "socket:[" + std::to_string(row.inode) + "]";
      sorted.push_back(&row);
    }
  }
  // A connection that failed before its first request ranks by its whole life.
  std::ranges::sort(sorted, std::greater{}, [end_ns](const Connection* row) {
    const uint64_t life_ns = row->duration_ns(end_ns);
    const auto& wait = row->conversation.longest();
    const uint64_t failed_ns = row->error != 0 ? life_ns : 0;
    return std::tuple(wait ? wait->duration_ns : failed_ns, life_ns, row->start_ns, row->inode);
  });
  return sorted;
}

}  // namespace pfx
