#include "pfx/reports/conversation.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

namespace pfx {
namespace {

// 0 if too little of it is known to tell it from another.
size_t hash_of(const Conversation::Message& message, bool is_datagram) {
  const bool is_known =
      is_datagram ? !message.start.empty() : message.start.size() == message.bytes;
  return is_known ? std::hash<std::string_view>{}(message.start) + message.bytes : 0;
}

}  // namespace

bool is_tls_alert(std::string_view data) {
  using namespace std::string_view_literals;
  return data.starts_with("\x15\x03"sv) || data.starts_with("\x17\x03\x03\0\x13"sv);
}

void Conversation::extend(std::optional<Span>& span, const Act& act) {
  if (!span) span = {act.entry_ns, act.exit_ns};
  span->reach(act.exit_ns);
}

void Conversation::accept(uint64_t time_ns) {
  side_ = Side::server;
  start_seen_ = true;
  last_ns_ = time_ns;
}

void Conversation::try_connecting(const Act& act) {
  side_ = Side::client;
  start_seen_ = true;
  owner_ = act.thread->key;
  hung_up_ns_.reset();
  if (!connecting_) handshake_ = {act.entry_ns};
  extend(connecting_, act);
}

void Conversation::end_connecting(uint64_t time_ns, bool has_failed) {
  if (!connecting_) return;
  last_ns_ = std::max(time_ns, connecting_->since_ns);
  handshake_ = {connecting_->since_ns, last_ns_, has_failed};
  note(Wait::For::connect, {connecting_->since_ns, last_ns_}, has_failed);
  connecting_.reset();
}

void Conversation::write(const Act& act, const Message& message) {
  end_connecting(act.exit_ns, false);
  if (side_ == Side::unknown) side_ = Side::client;
  // The last byte of a write that was held up left at its end.
  const uint64_t sent_ns = stalled_ && !act.is_brief() ? act.exit_ns : act.entry_ns;
  if (side_ == Side::server) {
    hear_server({stalled_ ? act.entry_ns : last_ns_, act.entry_ns}, message);
    end_turn(act.exit_ns);
  } else if (speaker_ == Side::server && act.entry_ns < last_ns_) {
    // Another thread has read the reply before this write returned, so that ended no pause.
    request_ = message.start;
    if (pause_ && pause_->until_ns > act.entry_ns) pause_.reset();
    note(Wait::For::reply, {act.entry_ns, last_ns_}, false);
  } else {
    if (hung_up_ns_) stop_as_client(*std::exchange(hung_up_ns_, std::nullopt));
    if (insisted_) waited_in_vain_until_ns_ = insisted_->until_ns;
    confirm_pause();
    hear_client(sent_ns, message);
    owner_ = act.thread->key;
    end_turn(sent_ns);
  }
  find_room(act.exit_ns);
}

void Conversation::read(const Act& act, const Message& message) {
  // A read that waits for a whole buffer is not content with what had come before it.
  const uint64_t came_ns = act.is_brief() ? arrival_ns_.value_or(act.exit_ns) : act.exit_ns;
  end_connecting(came_ns, false);
  if (side_ == Side::unknown) side_ = Side::server;
  // The first request may have come before the accept.
  const bool is_first = speaker_ == Side::unknown && side_ == Side::server;
  const uint64_t time_ns = is_first ? came_ns : std::max(came_ns, last_ns_);
  const uint64_t looking_ns = std::min(act.entry_ns, looked_ ? looked_->since_ns : act.entry_ns);
  const Span silence{is_watched_ ? last_ns_ : std::max(looking_ns, last_ns_), time_ns};
  hung_up_ns_.reset();
  if (side_ == Side::client) {
    hear_server(silence, message);
  } else {
    // Later, a pause between two pieces may as well be the idle time after an acknowledgement.
    if (speaker_ == Side::client && start_seen_ && !server_has_spoken_)
      hold_pause(Wait::For::rest, silence);
    hear_client(time_ns, message);
    owner_ = act.thread->key;
  }
  end_turn(time_ns);
}

bool Conversation::is_retry(const Message& message) const {
  if (!awaits_reply()) return false;
  if (side_ == Side::client && insisted_) return true;
  const bool wants_reply =
      side_ == Side::client ? is_watched_ || looked_ : speaker_ == Side::client;
  const size_t hash = hash_of(message, has_datagrams_);
  const auto sent = std::span(hashes_).first(std::min<size_t>(message_count_, hashes_.size()));
  return wants_reply && hash != 0 && std::ranges::find(sent, hash) != sent.end();
}

// A reply is due from the last byte of a request, unless that only repeats it.
void Conversation::hear_client(uint64_t time_ns, const Message& message) {
  const bool has_paused = time_ns >= last_ns_ + brief_ns;
  const bool retries = has_paused && is_retry(message);
  const bool is_new_turn = speaker_ != Side::client;
  if (has_paused || is_new_turn) {
    if (!is_new_turn && (!retries || side_ == Side::server)) is_one_way_ = !server_has_spoken_;
    is_retried_ = retries;
    unanswered_ = 0;
  }
  if (!is_retried_) asked_ns_ = time_ns;
  if (is_new_turn || (has_datagrams_ && has_paused && !retries)) {
    request_.clear();
    request_is_whole_ = true;
    message_count_ = 0;
  }
  if (request_is_whole_ && !retries)
    request_ += message.start.substr(0, kept_bytes - std::min<size_t>(request_.size(), kept_bytes));
  if (retries && is_new_turn) request_ = message.start;
  request_is_whole_ &= !has_datagrams_ && !retries && message.start.size() == message.bytes;
  if (message_count_ < hashes_.size()) hashes_[message_count_++] = hash_of(message, has_datagrams_);
  if (retries && side_ == Side::client && insisted_)
    note(Wait::For::reply, {asked_ns_, insisted_->until_ns}, true);
  unanswered_ += has_datagrams_;
  speaker_ = Side::client;
}

void Conversation::hear_server(Span silence, const Message& message) {
  const bool was_awaited = silence.until_ns >= silence.since_ns + brief_ns;
  if (speaker_ == Side::client || (unanswered_ != 0 && was_awaited)) {
    confirm_pause();
    note(Wait::For::reply, {asked_ns_, silence.until_ns}, false);
  } else if (!is_tls_alert(message.start) && (!has_datagrams_ || message_count_ != 0)) {
    // If the start was not seen, neither was the request.
    const Wait::For first = start_seen_ ? Wait::For::greeting : Wait::For::reply;
    hold_pause(speaker_ == Side::server ? Wait::For::rest : first, silence);
    if (side_ == Side::server) confirm_pause();
  }
  unanswered_ -= unanswered_ != 0;
  server_has_spoken_ = true;
  is_one_way_ = false;
  speaker_ = Side::server;
}

void Conversation::end_turn(uint64_t time_ns) {
  last_ns_ = time_ns;
  looked_.reset();
  insisted_.reset();
  arrival_ns_.reset();
}

void Conversation::hold_pause(Wait::For what, Span span) {
  if (span.duration_ns() < brief_ns || (pause_ && pause_->duration_ns() >= span.duration_ns()))
    return;
  pause_ = span;
  pause_is_for_ = what;
}

void Conversation::confirm_pause() {
  if (pause_) note(pause_is_for_, *pause_, false);
  pause_.reset();
}

void Conversation::lack_room(const Act& act) { extend(connecting_ ? connecting_ : stalled_, act); }

void Conversation::find_room(uint64_t time_ns) {
  if (stalled_) note(Wait::For::room, until_given_up(*stalled_, time_ns), false);
  stalled_.reset();
}

void Conversation::look(const Act& act, bool insists) {
  if (connecting_) connecting_->reach(act.exit_ns);
  const Act since_last_bytes{std::max(act.entry_ns, last_ns_), std::max(act.exit_ns, last_ns_)};
  extend(looked_, since_last_bytes);
  // A thread that does nothing but read is blocked on an idle connection too. That is seldom the
  // thread that asks, or the first of its process.
  if (!act.thread || since_last_bytes.is_brief()) return;
  if (owner_ ? *owner_ != act.thread->key : act.thread->tid != act.thread->pid) return;
  insists ? extend(insisted_, since_last_bytes) : insisted_.reset();
}

void Conversation::note_arrival(uint64_t time_ns) {
  arrival_ns_ = std::min(time_ns, arrival_ns_.value_or(time_ns));
}

void Conversation::watch(bool is_watched, uint64_t time_ns) {
  if (std::exchange(is_watched_, is_watched) == is_watched || is_watched) return;
  extend(looked_, {last_ns_, std::max(time_ns, last_ns_)});
  if (connecting_) connecting_->reach(time_ns);
  if (stalled_) stalled_->reach(time_ns);
}

void Conversation::hang_up(uint64_t time_ns) {
  if (!hung_up_ns_) hung_up_ns_ = time_ns;
}

void Conversation::stop(uint64_t time_ns) {
  if (connecting_) note(Wait::For::connect, until_given_up(*connecting_, time_ns), true);
  if (stalled_) note(Wait::For::room, until_given_up(*stalled_, time_ns), true);
  time_ns = std::min(time_ns, hung_up_ns_.value_or(time_ns));
  if (side_ == Side::server) stop_as_server(time_ns);
  if (side_ == Side::client && !connecting_) stop_as_client(time_ns);
  connecting_.reset();
  stalled_.reset();
}

void Conversation::stop_as_client(uint64_t time_ns) {
  confirm_pause();
  time_ns = std::min(time_ns, arrival_ns_.value_or(time_ns));
  const auto note_until = [&](Wait::For what, Span span) {
    note(what, {span.since_ns, std::min(span.until_ns, time_ns)}, true);
  };
  if (speaker_ == Side::client && !is_one_way_ && (is_watched_ || looked_)) {
    note_until(Wait::For::reply, {asked_ns_, is_watched_ ? time_ns : looked_->until_ns});
  } else if (insisted_ && awaits_reply()) {
    note_until(Wait::For::reply, {asked_ns_, insisted_->until_ns});
  } else if (insisted_) {
    const Wait::For first = start_seen_ ? Wait::For::greeting : Wait::For::reply;
    note_until(speaker_ == Side::server ? Wait::For::rest : first, *insisted_);
  }
  if (speaker_ == Side::client) speaker_ = Side::server;
  unanswered_ = 0;
  end_turn(last_ns_);
}

// A server that has gone back to reading is not at work on a reply.
void Conversation::stop_as_server(uint64_t time_ns) {
  if (speaker_ != Side::client || is_one_way_ || insisted_) return;
  // Nothing tells when the sender of a datagram gives up.
  if (has_datagrams_ && (!server_has_spoken_ || is_watched_ || looked_)) return;
  note(Wait::For::reply, {asked_ns_, time_ns}, true);
}

Conversation::Span Conversation::until_given_up(Span span, uint64_t time_ns) const {
  if (is_watched_) span.reach(time_ns);
  return span;
}

void Conversation::note(Wait::For what, Span span, bool in_vain) {
  const uint64_t duration_ns = span.duration_ns();
  if (in_vain && (what == Wait::For::reply || what == Wait::For::rest) && duration_ns >= brief_ns)
    waited_in_vain_until_ns_ = span.until_ns;
  // A farewell just before the close needs no reply, and must not hide a request that had one.
  if (duration_ns < brief_ns && (what != Wait::For::reply || (in_vain && longest_))) return;
  if (longest_ && duration_ns <= longest_->duration_ns) return;
  longest_ = {what, span.since_ns, duration_ns, in_vain, request_};
}

}  // namespace pfx
