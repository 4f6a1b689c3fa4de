#include "pfx/reports/connection_table.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <tuple>
#include "described/trait.hpp"
#include "pfx/base/words.hpp"
#include "pfx/events/operation.hpp"
#include "pfx/summary/model.hpp"

namespace pfx {
namespace {

constexpr size_t most_connections = 50'000;
constexpr size_t most_partners = 8;

// The call has not finished its work: it may be made again, or the work goes on.
bool is_unfinished(int error) {
  return error == EAGAIN || error == EINTR || error == EINPROGRESS || error == EALREADY ||
         error == ECANCELED || is_restart(error);
}

// The call itself was refused, as when a program tries what a descriptor can do.
bool is_misuse(int error) {
  return error == EINVAL || error == ESPIPE || error == EOPNOTSUPP || error == EXDEV ||
         error == EBADF || error == EFAULT || error == ENOSYS || error == EISCONN ||
         error == ENOTCONN || error == EDESTADDRREQ;
}

// The error of a read or write, if it is a failure of the socket; else 0.
int failure_of(const CallMeaning& meaning, bool is_read) {
  const int error = meaning.call->error();
  if (is_unfinished(error) || is_misuse(error)) return 0;
  // No read causes these: it spliced to a closed pipe, or its ring had no buffer left.
  if (is_read && (error == EPIPE || error == ENOBUFS)) return 0;
  const bool is_copy = meaning.descriptor(Role::source) && meaning.descriptor(Role::destination);
  const bool is_of_network = error == EPIPE || (error >= ENETDOWN && error <= EHOSTUNREACH);
  return is_copy && !is_of_network ? 0 : error;
}

// Whether the time that a write took can be the peer's doing, and not the scheduler's or a pipe's.
bool may_lack_room(const Socket& socket, const Transfer& transfer, const CallMeaning& meaning) {
  constexpr uint64_t always_fits = 1024;
  // A Unix datagram waits for room in the peer's queue.
  if (socket.is(PFX_SOCKET_BACKED_UP) || (socket.is_unix() && socket.carries_datagrams()))
    return true;
  if (const Descriptor* const source = meaning.descriptor(Role::source)) {
    const std::optional<DescriptorTarget> file = DescriptorTarget::of(*source);
    if (!file || !S_ISREG(file->facts().mode)) return false;
  }
  return transfer.bytes == 0 || transfer.bytes > always_fits;
}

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

void fail(Connection& row, int error, uint64_t time_ns) {
  if (error == 0) return;
  if (row.error == 0) row.error = error;
  row.conversation.end_connecting(time_ns, true);
  row.conversation.hang_up(time_ns);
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

void OtherConnections::add(const Connection& connection) {
  ++count;
  bytes_read += connection.bytes_read;
  bytes_written += connection.bytes_written;
  errors += connection.error != 0;
}

bool ConnectionTable::concerns(const Syscall* syscall) {
  return syscall && (moves_data(*syscall) || syscall->has(Trait::polls) ||
                     syscall->has(Trait::edits_epoll_set) ||
                     syscall->has(Role::bound, Role::connecting, Role::accepting, Role::closed,
                                  Role::first_closed, Role::option_value));
}

template <typename Visit>
void ConnectionTable::with_socket(const Descriptor* descriptor, const Call& call, Visit visit) {
  const std::optional<Socket> socket = descriptor ? Socket::of(*descriptor) : std::nullopt;
  if (!socket) return;
  const uint64_t key = key_on(call.thread->node, socket->inode());
  const auto known = sockets_.find(key);
  SocketRows fresh;
  SocketRows& rows = known != sockets_.end() ? known->second : fresh;
  visit(Use{call, *socket, uses_fixed_file(call) ? -1 : descriptor->number, rows});
  const bool matters = !rows.by_peer.empty() || rows.bind_seen;
  if (known == sockets_.end() && matters) sockets_.emplace(key, std::move(fresh));
  if (known != sockets_.end() && !matters) sockets_.erase(known);
}

template <typename Visit>
void ConnectionTable::for_each_partner(const Use& use, Visit visit) {
  if (use.rows.connected) return visit(*use.rows.connected);
  for (Connection* const row : use.rows.partners) visit(*row);
}

void ConnectionTable::add(const Call& call) {
  if (std::max(row_count_, sockets_.size()) >= most_connections) make_room(call.exit_ns);
  const CallMeaning& meaning = reader_.read(call);
  find_transfers(meaning, transfers_);
  for (const Transfer& each : transfers_)
    with_socket(&each.descriptor, call, [&](const Use& use) { transfer(use, each, meaning); });
  if (!transfers_.empty()) return;

  const bool has_succeeded = has_outcome(call) && call.error() == 0;
  const auto with = [&](Role role, auto visit) {
    with_socket(meaning.descriptor(role), call, visit);
  };
  if (only_peeks(meaning)) {
    with(Role::source, [&](const Use& use) { peek(use, meaning); });
  } else if (call.has(Trait::polls)) {
    poll(meaning);
  } else if (call.has(Trait::edits_epoll_set)) {
    if (!has_succeeded || meaning.descriptors.empty()) return;
    with_socket(&meaning.descriptors.back(), call, [&](const Use& use) { watch(use, meaning); });
  } else if (meaning.descriptor(Role::accepting) && meaning.returned) {
    with_socket(&*meaning.returned, call, [&](const Use& use) { accept(use, meaning.address()); });
  } else if (meaning.descriptor(Role::connecting)) {
    with(Role::connecting, [&](const Use& use) { connect(use, meaning.address()); });
  } else if (meaning.number(Role::option_value)) {
    with_socket(meaning.descriptor(), call, [&](const Use& use) { use_option(use, meaning); });
  } else if (has_succeeded) {
    with(Role::bound, [](const Use& use) { use.rows.bind_seen |= use.socket.is_udp(); });
    with(Role::closed, [&](const Use& use) { close(use); });
    close_range(meaning);
  }
}

Connection& ConnectionTable::row_for(const Use& use, const SocketAddress& peer) {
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

Connection* ConnectionTable::connected_row(const Use& use, bool may_be_new) {
  if (!use.rows.connected && may_be_new && use.socket.has_peer())
    use.rows.connected = &row_for(use, internet_ends(use.socket.ends())[1]);
  return use.rows.connected;
}

// Null for a socket that merely waits for anyone to write to it.
Connection* ConnectionTable::row_of_transfer(const Use& use, const Transfer& transfer) {
  const bool is_read = transfer.direction == DataDirection::read;
  const SocketAddress& address = *transfer.address;
  const std::vector<Connection*>& partners = use.rows.partners;
  // TCP Fast Open connects and sends in one call.
  if (!is_read && !address.empty() && use.socket.is_closed() && !use.rows.connected)
    connect(use, address);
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

// The call shows that its process has the connection open.
void ConnectionTable::touch(Connection& row, const Use& use) {
  // An operation may be cancelled after the close. Otherwise that was of another descriptor.
  if (use.call.operation == 0 || use.call.entry_ns > row.closed_ns) row.closed_ns.reset();
  row.user = user_of(*use.call.thread);
  row.descriptor = use.descriptor;
  observe(row, use);
}

// Takes in what the kernel said of the socket as the call began.
void ConnectionTable::observe(Connection& row, const Use& use) {
  const Socket& socket = use.socket;
  if (!row.local_is_final) {
    if (const SocketAddress local = socket.local(); !local.empty()) {
      if (row.local.empty() || &row == use.rows.connected) row.local = local.text();
      row.local_is_final = &row == use.rows.connected && socket.has_peer();
    }
  }
  Conversation& conversation = row.conversation;
  if (conversation.is_connecting() && socket.is_closed()) {
    fail(row, socket.pending_error(), use.settled_ns());
  } else if (socket.is_tcp() && !socket.is_connecting()) {
    conversation.end_connecting(use.settled_ns(), false);
  }
  // An operation is labelled when it is submitted, which may be long before its other events.
  if (use.call.operation != 0) return;
  conversation.watch(socket.is(PFX_SOCKET_IN_EPOLL), use.call.entry_ns);
  if (socket.is(PFX_SOCKET_READABLE) && socket.quiet_ns() != 0)
    conversation.note_arrival(use.settled_ns());
}

void ConnectionTable::transfer(const Use& use, const Transfer& transfer,
                               const CallMeaning& meaning) {
  const Call& call = use.call;
  const bool is_read = transfer.direction == DataDirection::read;
  const bool has_succeeded = call.state == CallState::returned && call.error() == 0;
  if (is_misuse(call.error())) return;
  const int failure = failure_of(meaning, is_read);
  Connection* const row = row_of_transfer(use, transfer);
  const bool has_moved = transfer.bytes != 0 || (has_succeeded && use.socket.carries_datagrams());
  if (is_read && !has_moved) return look(use, call.operation == 0, failure, has_succeeded);
  if (!row) return;
  if (has_moved) row->closed_ns.reset();
  touch(*row, use);
  if (!use.rows.connected) note_partner(use, *row, is_read);

  Conversation& conversation = row->conversation;
  const bool was_refused = call.error() == EAGAIN && call.operation == 0;
  if (!is_read && (was_refused || !use.act().is_brief()) &&
      may_lack_room(use.socket, transfer, meaning)) {
    conversation.lack_room(use.act());
  }
  fail(*row, failure, call.exit_ns);
  if (!has_moved) return;

  const Conversation::Message message{
      transfer.bytes, as_text(transfer.data)
                          .substr(0, std::min<uint64_t>(transfer.bytes, Conversation::kept_bytes))};
  if (row->bytes_read + row->bytes_written == 0) row->first_bytes = message.start;
  (is_read ? row->bytes_read : row->bytes_written) += transfer.bytes;
  if (!is_read) return conversation.write(use.act(), message);
  if (!use.socket.is(PFX_SOCKET_BACKED_UP) && !use.socket.carries_datagrams())
    conversation.find_room(use.settled_ns());
  conversation.read(use.act(), message);
}

// A client asks one or several peers, and then waits for them; a server turns to whoever wrote.
void ConnectionTable::note_partner(const Use& use, Connection& row, bool is_read) {
  std::vector<Connection*>& partners = use.rows.partners;
  for (Connection* const other : partners) {
    if (is_read && other != &row) other->conversation.look(use.act(), false);
  }
  const bool is_reply = is_read && row.side() == Side::client;
  if (!is_reply && (is_read || use.rows.has_listened)) partners.clear();
  if (std::ranges::find(partners, &row) == partners.end()) {
    if (partners.size() == most_partners) partners.erase(partners.begin());
    partners.push_back(&row);
  }
  use.rows.has_listened = is_read;
  use.rows.has_ever_listened |= is_read;
}

void ConnectionTable::look(const Use& use, bool insists, int failure, bool is_at_end) {
  use.rows.has_listened = use.rows.has_ever_listened = true;
  for_each_partner(use, [&](Connection& row) {
    touch(row, use);
    row.conversation.look(use.act(), insists);
    // A reset leaves nothing to read, and is older than a call that did not have to wait for it.
    fail(row, failure, use.socket.pending_error() != 0 ? use.settled_ns() : use.call.exit_ns);
    if (is_at_end) row.conversation.hang_up(use.call.exit_ns);
  });
}

void ConnectionTable::peek(const Use& use, const CallMeaning& meaning) {
  const Call& call = use.call;
  if (is_misuse(call.error())) return;
  Connection* const row = connected_row(use, true);
  look(use, call.operation == 0, failure_of(meaning, true), false);
  // A look at the error queue has the same effect, but never waits.
  if (row && call.state == CallState::returned && call.error() == 0 && !use.act().is_brief())
    row->conversation.note_arrival(call.exit_ns);
}

void ConnectionTable::poll(const CallMeaning& meaning) {
  const Call& call = *meaning.call;
  if (meaning.lacks_listed) {
    if (const auto* const user = users_.find(*call.thread->process))
      (*user)->long_list_poll = {call.entry_ns, call.exit_ns};
  }
  const auto is_first = [&](const Descriptor& each) {
    return each.number == meaning.descriptors.front().number;
  };
  const bool is_of_one = std::ranges::all_of(meaning.descriptors, is_first);
  const bool has_timed_out = call.state == CallState::returned && call.result == 0;
  const bool insists = call.operation == 0 && (is_of_one || has_timed_out);
  // A poll for room on a socket that has some returns at once, so the socket tells which it was.
  const bool may_await_room =
      meaning.asks_for(Effect::await_room) || meaning.number(Role::descriptor_set);
  for (const Descriptor& descriptor : meaning.descriptors) {
    with_socket(&descriptor, call, [&](const Use& use) {
      Connection* const row = connected_row(use, is_of_one && !use.act().is_brief());
      const bool is_full =
          use.socket.is(PFX_SOCKET_BACKED_UP) ||
          (is_of_one && use.socket.carries_datagrams() && meaning.asks_for(Effect::await_room));
      const bool awaits_room = row && may_await_room && is_full;
      look(use, insists && !awaits_room, 0, false);
      if (awaits_room) row->conversation.lack_room(use.act());
    });
  }
}

void ConnectionTable::watch(const Use& use, const CallMeaning& meaning) {
  for_each_partner(use, [&](Connection& row) {
    touch(row, use);
    row.conversation.watch(!meaning.asks_for(Effect::stop_watching), use.call.exit_ns);
    if (meaning.asks_for(Effect::await_room) && use.socket.is(PFX_SOCKET_BACKED_UP))
      row.conversation.lack_room(use.act());
  });
}

void ConnectionTable::use_option(const Use& use, const CallMeaning& meaning) {
  const bool fetches_error = meaning.asks_for(Effect::fetch_error) && use.call.error() == 0;
  const int error = fetches_error ? meaning.error() : 0;
  if (error != 0) connected_row(use, true);
  for_each_partner(use, [&](Connection& row) {
    touch(row, use);
    fail(row, error, use.settled_ns());
  });
}

void ConnectionTable::accept(const Use& use, const SocketAddress& peer) {
  Connection& row = row_for(use, internet_ends(use.socket.ends())[1]);
  use.rows.connected = &row;
  if (row.peer.empty()) row.peer = peer.text();
  row.start_seen = true;
  row.start_ns = use.call.exit_ns;
  row.conversation.accept(use.call.exit_ns);
  touch(row, use);
}

void ConnectionTable::connect(const Use& use, const SocketAddress& peer) {
  const Call& call = use.call;
  const int error = call.error();
  const bool has_succeeded = has_outcome(call) && error == 0;
  Connection* const earlier = use.rows.connected;
  // Some programs learn how their connect went by making it again.
  if (error == EISCONN || error == EALREADY) {
    if (Connection* const row = connected_row(use, true)) {
      touch(*row, use);
      if (error == EALREADY) row->conversation.try_connecting(use.act());
    }
    return;
  }
  // An empty address undoes the connection.
  Connection* const row = peer.empty() ? nullptr : &row_for(use, peer);
  if (has_succeeded || (row && !use.socket.carries_datagrams())) {
    if (earlier && earlier != row) earlier->closed_ns = call.entry_ns;
    use.rows.connected = row;
  }
  if (!row) return;
  if (row->bytes_read + row->bytes_written == 0) row->start_seen = call.entry_seen;
  touch(*row, use);
  row->local_is_final = false;
  if (!use.socket.carries_datagrams()) row->conversation.try_connecting(use.act());
  if (has_succeeded) {
    if (!use.socket.carries_datagrams()) row->error = 0;  // a retry succeeded
    row->conversation.end_connecting(call.exit_ns, false);
  } else if (!is_unfinished(error)) {
    fail(*row, error, call.exit_ns);
  }
}

// While the process that last used a socket still has it, another's close is that of a copy.
void ConnectionTable::close(const Use& use) {
  if (use.rows.by_peer.empty()) connected_row(use, true);
  if (use.rows.by_peer.empty()) use.rows.bind_seen = false;
  const auto* const closer = users_.find(*use.call.thread->process);
  for (auto& [peer, row] : use.rows.by_peer) {
    if (!row.end_ns() && (!closer || *closer != row.user)) continue;
    const bool was_left = row.closed_ns && use.rows.connected && &row != use.rows.connected;
    if (was_left) continue;
    observe(row, use);
    row.closed_ns = use.call.exit_ns;
  }
}

void ConnectionTable::close_range(const CallMeaning& meaning) {
  const std::optional<uint64_t> first = meaning.number(Role::first_closed);
  const std::optional<uint64_t> last = meaning.number(Role::last_closed);
  const auto* const closer = users_.find(*meaning.call->thread->process);
  if (!first || !last || !closer || meaning.asks_for(Effect::close_on_exec)) return;
  for (auto& [key, rows] : sockets_) {
    for (auto& [peer, row] : rows.by_peer) {
      const auto number = static_cast<uint32_t>(row.descriptor);
      const bool is_in_range = row.descriptor >= 0 && number >= static_cast<uint32_t>(*first) &&
                               number <= static_cast<uint32_t>(*last);
      if (is_in_range && row.user == *closer && !row.closed_ns)
        row.closed_ns = meaning.call->exit_ns;
    }
  }
}

void ConnectionTable::end_process(const ThreadEnd& last_thread) {
  const auto user = users_.take(*last_thread.thread->process);
  if (!user) return;
  (*user)->exit_ns = last_thread.time_ns;
  (*user)->lives_on = last_thread.detached;
}

void ConnectionTable::make_room(uint64_t now_ns) {
  struct Place {
    std::tuple<bool, uint64_t, uint64_t> interest;
    SocketRows* rows;
    std::map<std::string, Connection>::iterator row;
  };
  std::vector<Place> places;
  for (auto& [key, rows] : sockets_) {
    for (auto place = rows.by_peer.begin(); place != rows.by_peer.end(); ++place) {
      const Connection& row = place->second;
      Conversation so_far = row.conversation;
      stop_waiting(row, so_far, now_ns);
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
