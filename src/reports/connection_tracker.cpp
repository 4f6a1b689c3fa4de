#include "pfx/reports/connection_tracker.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include "described/trait.hpp"
#include "pfx/events/operation.hpp"
#include "pfx/plan/meaning_copies.hpp"
#include "pfx/summary/model.hpp"

namespace pfx {
namespace {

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

}  // namespace

void ConnectionTracker::hang_up(Connection& row, int error, uint64_t time_ns) {
  row.conversation.hang_up(time_ns);
  if (listener_) listener_->on_hang_up(row, error, time_ns);
}

void ConnectionTracker::fail(Connection& row, int error, uint64_t time_ns) {
  if (error == 0) return;
  if (row.error == 0) row.error = error;
  row.conversation.end_connecting(time_ns, true);
  hang_up(row, error, time_ns);
}

// Takes in what the kernel said of the socket as the call began.
void ConnectionTracker::observe(Connection& row, const SocketUse& use) {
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

// A client that has said farewell and gone does not wait for its server to notice.
void ConnectionTracker::note_end_of_client(Connection& row, const SocketUse& use) {
  if (row.side() == Side::server && use.socket.peer_has_ended()) hang_up(row, 0, use.settled_ns());
}

bool ConnectionTracker::concerns(const Syscall* syscall) {
  if (!syscall || syscall->has(Trait::needs_offset)) return false;
  return moves_data(*syscall) || syscall->has(Trait::polls) ||
         syscall->has(Trait::edits_epoll_set) ||
         syscall->has(Role::bound, Role::connecting, Role::accepting, Role::closed,
                      Role::first_closed, Role::option_value);
}

CaptureOptions ConnectionTracker::copies(const Syscall* syscall, uint32_t data_bytes) {
  if (!concerns(syscall)) return {.memory = false};
  if (syscall->has(Trait::polls))
    return {.string_limit = most_polled, .descriptors = true, .most_labels = most_polled};
  return copies_for_transfers(syscall, data_bytes);
}

// A call is added once, when it is known how long it has lasted.
void ConnectionTracker::on_blocked(const Call& call) {
  if (!concerns(call.syscall())) return;
  if (call.operation == 0) blocked_[call].hold(call);
  if (call.operation != 0 && call.state == CallState::detached) add(call);
}

void ConnectionTracker::on_call(const Call& call) {
  if (!concerns(call.syscall())) return;
  blocked_.end(call);
  add(call);
}

void ConnectionTracker::on_thread_end(const ThreadEnd& end) {
  for (auto& [id, held] : blocked_.of(*end.thread)) add_unfinished(held.call, end.time_ns);
  blocked_.erase_all_of(*end.thread);
  if (end.last_of_process) table_.end_process(end);
}

std::vector<const Connection*> ConnectionTracker::finish(uint64_t end_ns) {
  for (auto& [id, held] : blocked_.all()) add_unfinished(held.call, end_ns);
  return table_.finish(end_ns);
}

void ConnectionTracker::add_unfinished(Call call, uint64_t end_ns) {
  call.exit_ns = std::max(end_ns, call.entry_ns);
  add(call);
}

void ConnectionTracker::touch(Connection& row, const SocketUse& use) {
  table_.note_user(row, use);
  observe(row, use);
}

void ConnectionTracker::add(const Call& call) {
  if (table_.is_full()) {
    table_.make_room(call.exit_ns, [&](const Connection& row) {
      if (listener_) listener_->on_eviction(row, call.exit_ns);
    });
  }
  const CallMeaning& meaning = reader_.read(call);
  find_transfers(meaning, transfers_);
  for (const Transfer& each : transfers_) {
    table_.with_socket(&each.descriptor, call,
                       [&](const SocketUse& use) { transfer(use, each, meaning); });
  }
  if (!transfers_.empty()) return;

  const bool has_succeeded = has_outcome(call) && call.error() == 0;
  const auto with = [&](Role role, auto visit) {
    table_.with_socket(meaning.descriptor(role), call, visit);
  };
  if (only_peeks(meaning)) {
    with(Role::source, [&](const SocketUse& use) { peek(use, meaning); });
  } else if (call.has(Trait::polls)) {
    poll(meaning);
  } else if (call.has(Trait::edits_epoll_set)) {
    if (!has_succeeded || meaning.descriptors.empty()) return;
    table_.with_socket(&meaning.descriptors.back(), call,
                       [&](const SocketUse& use) { watch(use, meaning); });
  } else if (meaning.descriptor(Role::accepting) && meaning.returned) {
    table_.with_socket(&*meaning.returned, call,
                       [&](const SocketUse& use) { accept(use, meaning.address()); });
  } else if (meaning.descriptor(Role::connecting)) {
    with(Role::connecting, [&](const SocketUse& use) { connect(use, meaning.address()); });
  } else if (meaning.number(Role::option_value)) {
    table_.with_socket(meaning.descriptor(), call,
                       [&](const SocketUse& use) { use_option(use, meaning); });
  } else if (has_succeeded) {
    with(Role::bound, [](const SocketUse& use) { use.rows.bind_seen |= use.socket.is_udp(); });
    with(Role::closed, [&](const SocketUse& use) { close(use); });
    const std::optional<uint64_t> first = meaning.number(Role::first_closed);
    const std::optional<uint64_t> last = meaning.number(Role::last_closed);
    if (first && last && !meaning.asks_for(Effect::close_on_exec))
      table_.close_range(call, static_cast<uint32_t>(*first), static_cast<uint32_t>(*last));
  }
}

void ConnectionTracker::transfer(const SocketUse& use, const Transfer& transfer,
                                 const CallMeaning& meaning) {
  const Call& call = use.call;
  const bool is_read = transfer.direction == DataDirection::read;
  const bool has_succeeded = call.state == CallState::returned && call.error() == 0;
  if (is_misuse(call.error())) return;
  const int failure = failure_of(meaning, is_read);
  // TCP Fast Open connects and sends in one call.
  if (!is_read && !transfer.address->empty() && use.socket.is_closed() && !use.rows.connected)
    connect(use, *transfer.address);
  Connection* const row = table_.row_of_transfer(use, transfer);
  const bool has_moved = transfer.bytes != 0 || (has_succeeded && use.socket.carries_datagrams());
  if (is_read && !has_moved) return look(use, call.operation == 0, failure, has_succeeded);
  if (!row) return;
  touch(*row, use);
  if (!use.rows.connected) ConnectionTable::note_partner(use, *row, is_read);

  Conversation& conversation = row->conversation;
  const bool was_refused = call.error() == EAGAIN && call.operation == 0;
  if (!is_read && (was_refused || !use.act().is_brief()) &&
      may_lack_room(use.socket, transfer, meaning)) {
    conversation.lack_room(use.act());
  }
  fail(*row, failure, call.exit_ns);
  if (!has_moved) return;

  const size_t kept = std::min<uint64_t>(transfer.bytes, Conversation::kept_bytes);
  const Conversation::Message message{transfer.bytes, as_text(transfer.data).substr(0, kept)};
  if (row->bytes_read + row->bytes_written == 0) row->first_bytes = message.start;
  (is_read ? row->bytes_read : row->bytes_written) += transfer.bytes;
  if (is_read) {
    if (!use.socket.is(PFX_SOCKET_BACKED_UP) && !use.socket.carries_datagrams())
      conversation.find_room(use.settled_ns());
    if (row->user->long_list_poll) conversation.look(*row->user->long_list_poll, false);
    conversation.read(use.act(), message);
  } else {
    conversation.write(use.act(), message);
  }
  if (listener_) listener_->on_data(*row, use, transfer);
  if (is_read) note_end_of_client(*row, use);
}

void ConnectionTracker::look(const SocketUse& use, bool insists, int failure, bool is_at_end) {
  use.rows.has_listened = use.rows.has_ever_listened = true;
  use.rows.for_each_partner([&](Connection& row) {
    touch(row, use);
    row.conversation.look(use.act(), insists);
    // An error that was already pending is as old as the last packet.
    fail(row, failure, use.socket.pending_error() != 0 ? use.settled_ns() : use.call.exit_ns);
    if (is_at_end) hang_up(row, 0, use.call.exit_ns);
  });
}

void ConnectionTracker::peek(const SocketUse& use, const CallMeaning& meaning) {
  const Call& call = use.call;
  if (is_misuse(call.error())) return;
  Connection* const row = table_.connected_row(use, true);
  look(use, call.operation == 0, failure_of(meaning, true), false);
  // Only a peek that waited is sure to have found data: a read of the error queue counts as one.
  if (row && call.state == CallState::returned && call.error() == 0 && !use.act().is_brief())
    row->conversation.note_arrival(call.exit_ns);
}

void ConnectionTracker::poll(const CallMeaning& meaning) {
  const Call& call = *meaning.call;
  const size_t count = std::min<size_t>(meaning.descriptors.size(), most_polled);
  if (meaning.lacks_listed || count < meaning.descriptors.size()) table_.note_long_list_poll(call);
  const auto is_first = [&](const Descriptor& each) {
    return each.number == meaning.descriptors.front().number;
  };
  const bool is_of_one = std::ranges::all_of(meaning.descriptors, is_first);
  const bool has_timed_out = call.state == CallState::returned && call.result == 0;
  const bool insists = call.operation == 0 && (is_of_one || has_timed_out);
  // A poll for room on a socket that has some returns at once, so the socket tells which it was.
  const bool may_await_room =
      meaning.asks_for(Effect::await_room) || meaning.number(Role::descriptor_set);
  for (const Descriptor& descriptor : std::span(meaning.descriptors).first(count)) {
    table_.with_socket(&descriptor, call, [&](const SocketUse& use) {
      Connection* const row = table_.connected_row(use, is_of_one && !use.act().is_brief());
      const bool is_full =
          use.socket.is(PFX_SOCKET_BACKED_UP) ||
          (is_of_one && use.socket.carries_datagrams() && meaning.asks_for(Effect::await_room));
      const bool awaits_room = row && may_await_room && is_full;
      look(use, insists && !awaits_room, 0, false);
      if (awaits_room) row->conversation.lack_room(use.act());
    });
  }
}

void ConnectionTracker::watch(const SocketUse& use, const CallMeaning& meaning) {
  use.rows.for_each_partner([&](Connection& row) {
    touch(row, use);
    row.conversation.watch(!meaning.asks_for(Effect::stop_watching), use.call.exit_ns);
    if (meaning.asks_for(Effect::await_room) && use.socket.is(PFX_SOCKET_BACKED_UP))
      row.conversation.lack_room(use.act());
  });
}

void ConnectionTracker::use_option(const SocketUse& use, const CallMeaning& meaning) {
  const bool fetches_error = meaning.asks_for(Effect::fetch_error) && use.call.error() == 0;
  const int error = fetches_error ? meaning.error() : 0;
  if (error != 0) table_.connected_row(use, true);
  use.rows.for_each_partner([&](Connection& row) {
    touch(row, use);
    fail(row, error, use.settled_ns());
  });
}

void ConnectionTracker::accept(const SocketUse& use, const SocketAddress& peer) {
  Connection& row = table_.row_for(use, internet_ends(use.socket.ends())[1]);
  use.rows.connected = &row;
  if (row.peer.empty()) row.peer = peer.text();
  row.start_seen = true;
  row.start_ns = use.call.exit_ns;
  row.conversation.accept(use.call.exit_ns);
  touch(row, use);
}

void ConnectionTracker::connect(const SocketUse& use, const SocketAddress& peer) {
  const Call& call = use.call;
  const int error = call.error();
  const bool has_succeeded = has_outcome(call) && error == 0;
  Connection* const earlier = use.rows.connected;
  // Some programs learn how their connect went by making it again.
  if (error == EISCONN || error == EALREADY) {
    if (Connection* const row = table_.connected_row(use, true)) {
      touch(*row, use);
      if (error == EALREADY) row->conversation.try_connecting(use.act());
    }
    return;
  }
  // An empty address undoes the connection.
  Connection* const row = peer.empty() ? nullptr : &table_.row_for(use, peer);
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

void ConnectionTracker::close(const SocketUse& use) {
  if (use.rows.by_peer.empty()) table_.connected_row(use, true);
  if (use.rows.by_peer.empty()) use.rows.bind_seen = false;
  for (auto& [peer, row] : use.rows.by_peer) {
    // While the process that last used a socket still has it, another's close is that of a copy.
    if (!row.end_ns() && !table_.is_user(row, *use.call.thread)) continue;
    const bool was_left = row.closed_ns && use.rows.connected && &row != use.rows.connected;
    if (was_left) continue;
    observe(row, use);
    note_end_of_client(row, use);
    // A program that a poll has told of an error need not fetch it.
    if (const int error = use.socket.pending_error(); error != 0 && listener_)
      listener_->on_hang_up(row, error, use.settled_ns());
    row.closed_ns = use.call.exit_ns;
  }
}

}  // namespace pfx
