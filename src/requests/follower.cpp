#include "pfx/requests/follower.hpp"

#include "pfx/base/units.hpp"

namespace pfx {
namespace {

constexpr size_t most_for_one_connection = 64 * mebibyte;
constexpr size_t most_for_all_connections = 128 * mebibyte;
// From here on, nothing is kept that could be reported.
constexpr size_t plenty_for_connections = 32 * mebibyte;

// Whoever answers a multicast does so from an address of its own.
bool is_multicast(std::string_view peer) {
  return peer.starts_with("224.") || peer.starts_with("239.") || peer.starts_with("[ff");
}

}  // namespace

void RequestFollower::on_call(const Call& call) {
  if (call.loss_mark != 0) {
    uint32_t& mark = loss_marks_.try_emplace(call.thread->node, call.loss_mark).first->second;
    const auto lost = static_cast<int32_t>(call.loss_mark - std::exchange(mark, call.loss_mark));
    if (lost != 0) note_loss(call.exit_ns);
    untold_losses_ += lost;
  }
  if (call.state == CallState::unavailable) note_loss(call.exit_ns);
  tracker_.on_call(call);
  if (kept_bytes_ > plenty_for_connections) make_room(call.exit_ns);
}

// A thread tells of its losses with its next call or its end, and the marks have mostly been first.
void RequestFollower::on_lost(uint64_t calls, uint64_t time_ns) {
  untold_losses_ -= static_cast<int64_t>(calls);
  if (untold_losses_ >= 0) return;
  untold_losses_ = 0;
  note_loss(time_ns);
}

void RequestFollower::note_loss(uint64_t time_ns) {
  ++losses_;
  last_loss_ns_ = std::max(last_loss_ns_, time_ns);
}

// Null if it has moved no data, or has been concluded.
RequestFollower::Followed* RequestFollower::resume(const Connection& row) {
  current_ = &row;
  const auto found = followed_.find(&row);
  if (found == followed_.end() || !found->second) return nullptr;
  Followed& followed = *found->second;
  if (std::exchange(followed.losses, losses_) != losses_) followed.exchange.lose_track();
  return &followed;
}

RequestFollower::Followed& RequestFollower::follow(const Connection& row, const Socket& socket) {
  if (Followed* const followed = resume(row)) return *followed;
  const auto [place, is_new] = followed_.try_emplace(&row);
  Exchange::Setting setting{.is_client = row.side() == Side::client,
                            .has_datagrams = socket.carries_datagrams()};
  if (is_new && row.start_seen && row.start_ns > last_loss_ns_) {
    setting.opened_ns = row.start_ns;
    if (const auto& handshake = row.conversation.handshake(); handshake && handshake->until_ns) {
      setting.opened_ns = handshake->until_ns;
      setting.connect_ns = *handshake->until_ns - handshake->since_ns;
    }
  }
  place->second = std::make_unique<Followed>(Followed{Exchange(setting, *this), losses_});
  return *place->second;
}

void RequestFollower::on_data(const Connection& row, const SocketUse& use,
                              const Transfer& transfer) {
  if (use.socket.is_udp() && is_multicast(row.peer)) return;
  const Call& call = use.call;
  // An operation's socket is labelled as it is submitted, and one that skips its completion is
  // seen to have ended only later.
  const bool found_unread = call.operation == 0 && use.socket.is(PFX_SOCKET_READABLE);
  const uint64_t exit_ns = call.state == CallState::returned ? call.exit_ns : call.entry_ns;
  const bool had_arrived = found_unread && use.socket.quiet_ns() != 0 && use.act().is_brief();
  Followed& followed = follow(row, use.socket);
  add_buffers(followed.exchange,
              {.is_read = transfer.direction == DataDirection::read,
               .entry_ns = call.entry_ns,
               .exit_ns = exit_ns,
               .arrival_ns = had_arrived ? use.settled_ns() : exit_ns,
               .found_unread = found_unread,
               .is_retry = row.conversation.is_retrying(),
               .caller = {call.thread->pid, call.thread->tid}},
              transfer, use.socket.carries_datagrams());
  weigh(followed);
}

// Makes one chunk of the buffers up to each that was not captured whole.
void RequestFollower::add_buffers(Exchange& exchange, Chunk chunk, const Transfer& transfer,
                                  bool is_datagram) {
  uint64_t left = transfer.bytes;
  joined_.clear();
  for (const DataBuffer& buffer : transfer.buffers) {
    const uint64_t length = std::min(buffer.length, left);
    const std::string_view bytes = as_text(buffer.bytes).substr(0, length);
    left -= length;
    chunk.bytes = joined_.empty() && left == 0 ? bytes : joined_.append(bytes);
    chunk.missing = length - bytes.size();
    if (left == 0 || (chunk.missing != 0 && is_datagram)) break;
    if (chunk.missing == 0) continue;
    exchange.add(chunk);
    joined_.clear();
    chunk.bytes = {};
    chunk.missing = 0;
  }
  chunk.missing += left;
  exchange.add(chunk);
}

void RequestFollower::weigh(Followed& followed) {
  Exchange& exchange = followed.exchange;
  if (kept_bytes_ > plenty_for_connections) exchange.release_early();
  const bool has_grown = exchange.kept_bytes() > followed.kept_bytes;
  if (exchange.kept_bytes() > most_for_one_connection ||
      (has_grown && kept_bytes_ > most_for_all_connections)) {
    omissions_.lacked_memory = true;
    exchange.start_over();
  }
  kept_bytes_ += exchange.kept_bytes() - std::exchange(followed.kept_bytes, exchange.kept_bytes());
}

// A connection is otherwise concluded as late as can be, since a close may be that of a copy.
void RequestFollower::make_room(uint64_t now_ns) {
  if (now_ns < made_room_ns_ + 100 * millisecond_ns) return;
  made_room_ns_ = now_ns;
  for (auto& [row, followed] : followed_) {
    if (followed && row->end_ns() && *row->end_ns() + 100 * millisecond_ns < now_ns)
      conclude(*row, now_ns);
  }
}

void RequestFollower::on_hang_up(const Connection& row, int error, uint64_t time_ns) {
  if (Followed* const followed = resume(row)) followed->exchange.hang_up(error, time_ns);
}

void RequestFollower::on_eviction(const Connection& row, uint64_t now_ns) {
  if (Followed* const followed = row.end_ns() ? nullptr : resume(row))
    followed->exchange.lose_track();
  conclude(row, now_ns);
  followed_.erase(&row);
}

void RequestFollower::finish(uint64_t end_ns) {
  std::vector<const Connection*> rows = tracker_.finish(end_ns);
  std::ranges::sort(rows, {}, [](const Connection* row) {
    return std::tie(row->start_ns, row->inode, row->peer);
  });
  for (const Connection* const row : rows) conclude(*row, end_ns);
}

void RequestFollower::conclude(const Connection& row, uint64_t now_ns) {
  Followed* const followed = resume(row);
  if (followed) {
    followed->exchange.conclude({row.end_ns().value_or(now_ns), !row.is_open(),
                                 row.stopped_at(now_ns).waited_in_vain_until_ns()});
  }
  if (followed ? !followed->exchange.has_reported() : !followed_.contains(&row))
    report_connect(row, now_ns);
  if (!followed) return;
  kept_bytes_ -= followed->kept_bytes;
  followed_[&row].reset();
}

// For a connect that failed or was slow, and has no request to count towards.
void RequestFollower::report_connect(const Connection& row, uint64_t now_ns) {
  const std::optional<Conversation::Handshake>& handshake = row.conversation.handshake();
  // The C library tries this cache before every lookup, and few machines run it.
  if (!handshake || row.peer.ends_with("/nscd/socket")) return;
  Request request{.protocol = row.protocol, .wording = {"connect", "connect"}, .status = "ok"};
  request.caller = {row.user->pid, 0};
  request.begin_ns = handshake->since_ns;
  request.end_ns = handshake->until_ns.value_or(row.end_ns().value_or(now_ns));
  if (handshake->has_failed) {
    request.fail(std::string(errno_name(row.error)));
  } else if (request.duration_ns() < Conversation::brief_ns || last_loss_ns_ > request.begin_ns) {
    return;
  } else if (!handshake->until_ns) {
    request.status = row.is_open() ? "pending" : "timeout";
    request.failed = !row.is_open();
  }
  request.unanswered = request.status != "ok";
  visit_(request, row, true);
}

void RequestFollower::on_request(const Request& request, bool is_client) {
  visit_(request, *current_, is_client);
}

}  // namespace pfx
