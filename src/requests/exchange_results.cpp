// Exchange: which pairs are believed, and what becomes of the requests that get no reply.
#include <algorithm>

#include "pfx/base/units.hpp"
#include "pfx/reports/conversation.hpp"
#include "pfx/requests/exchange.hpp"

namespace pfx {
namespace {

constexpr size_t most_held = 4096;
constexpr uint64_t pairs_that_show_a_habit = 16;
// Replies are looked up among these one by one.
constexpr size_t most_waiting_by_id = 4096;
// No resolver waits longer for one try.
constexpr uint64_t datagram_patience_ns = 30 * second_ns;

}  // namespace

void Exchange::report(Request& request) {
  queue_.kept_bytes_ -= request.kept_bytes;
  if (request.is_marker) return;
  if (request.status.empty())
    request.status = request.reply == Request::Reply::until_next_request ? "answered" : "ok";
  if (!std::exchange(has_reported_, true)) request.connect_ns = setting_.connect_ns;
  sink_.on_request(request, setting_.is_client);
}

void Exchange::discard(std::list<Request>& requests) {
  for (const Request& request : requests) {
    queue_.kept_bytes_ -= request.kept_bytes;
    sink_.on_unpaired(!request.is_marker);
  }
  requests.clear();
}

void Exchange::release_held() {
  for (Request& request : held_) report(request);
  held_.clear();
}

void Exchange::release_early() {
  if (!has_drained_) return;
  release_held();
  trust_ = Trust::proven;
}

void Exchange::settle(std::list<Request>& requests, uint64_t time_ns) {
  if (requests.empty()) return;
  const bool needs_trust = kind_->pairing == ProtocolKind::Pairing::by_order;
  if (needs_trust && trust_ == Trust::refuted) return discard(requests);
  for (Request& request : requests) {
    if (request.reply != Request::Reply::until_next_request) request.end_ns = time_ns;
  }
  pairs_ += requests.size();
  held_.splice(held_.end(), requests);
  if (!needs_trust || trust_ == Trust::proven) return release_held();
  if (held_.size() < most_held) return;
  release_early();
  discard(held_);
}

// The replies have outlasted the requests, so each pair that is held may be off by one.
void Exchange::note_stray_reply() {
  pipelines_ |= !held_.empty();
  discard(held_);
  trust_ = Trust::presumed;
  has_drained_ = false;
}

// From here on, requests may be missed. No later reply can then tell whether the held pairs were
// right, so they count only if the client is known to ask one thing at a time.
void Exchange::doubt() {
  pipelines_ || pairs_ < pairs_that_show_a_habit ? discard(held_) : release_held();
  trust_ = Trust::presumed;
  has_drained_ = false;
}

void Exchange::end_open_reply() {
  Request* const request = queue_.oldest();
  if (!request || request->reply != Request::Reply::until_next_request) return;
  queue_.end(*request);
  settle(queue_.ended_, request->end_ns);
}

void Exchange::hang_up(int error, uint64_t time_ns) {
  if (setting_.has_datagrams && error == 0) return;
  if (!hung_up_ns_) hung_up_ns_ = time_ns;
  if (error_ == 0) error_ = error;
  if (!setting_.has_datagrams) return;
  conclude({.time_ns = time_ns});
  hung_up_ns_.reset();
  error_ = 0;
}

void Exchange::expire_datagrams(uint64_t now_ns) {
  if (!kind_ || kind_->pairing != ProtocolKind::Pairing::by_id) return;
  for (Request* request = queue_.oldest();
       request && request->last_try_ns + datagram_patience_ns < now_ns; request = queue_.oldest()) {
    give_up(*request, {.time_ns = now_ns});
    queue_.waiting_.pop_front();
  }
}

void Exchange::bound_waiting() {
  if (kind_->pairing != ProtocolKind::Pairing::by_id) return;
  while (queue_.waiting_.size() > most_waiting_by_id) {
    sink_.on_unpaired(1);
    queue_.drop(*queue_.oldest());
  }
}

void Exchange::conclude(const Ending& ending) {
  hear_deferred(UINT64_MAX);
  // Unless the client has waited for more, as it does if only TLS's own messages have come.
  if (const Request* const request = queue_.oldest();
      request && ending.waited_in_vain_until_ns < request->end_ns + Conversation::brief_ns) {
    end_open_reply();
  }
  std::list<Request> left = std::move(server_.ending);
  server_.ending.clear();
  left.splice(left.end(), client_.ending);
  left.splice(left.end(), queue_.waiting_);
  const bool may_be_off = pipelines_ && !has_drained_ && !left.empty();
  may_be_off ? discard(held_) : release_held();
  if (trust_ == Trust::refuted) return discard(left);
  for (Request& request : left) give_up(request, ending);
}

// For a request whose reply has not ended by itself.
void Exchange::give_up(Request& request, const Ending& ending) {
  const bool is_client = setting_.is_client;
  const bool peer_ended_it = hung_up_ns_.has_value();
  uint64_t end_ns = std::min(ending.time_ns, hung_up_ns_.value_or(UINT64_MAX));
  bool has_ended = peer_ended_it || ending.is_closed;
  // A socket for datagrams may be kept for long after, and unknown bytes may need no reply.
  const bool goes_by_turns = kind_->pairing == ProtocolKind::Pairing::by_turns;
  const bool has_waited = ending.waited_in_vain_until_ns > request.last_try_ns;
  if (setting_.has_datagrams || goes_by_turns) {
    uint64_t until_ns = has_waited ? ending.waited_in_vain_until_ns : end_ns;
    if (setting_.has_datagrams)
      until_ns = std::min(until_ns, request.last_try_ns + datagram_patience_ns);
    has_ended |= until_ns + Conversation::brief_ns < end_ns;
    end_ns = std::min(end_ns, until_ns);
  }
  if (goes_by_turns && !has_waited)
    request.is_marker = !is_client || !peer_ended_it || has_reported_;

  const bool server_ended_it =
      is_client ? peer_ended_it : ending.is_closed && !peer_ended_it && !setting_.has_datagrams;
  const bool is_brief =
      end_ns < std::max(request.begin_ns, request.end_ns) + Conversation::brief_ns;
  const bool ends_with_connection = request.reply != Request::Reply::awaited && has_ended &&
                                    (server_ended_it ? error_ == 0 : is_brief);
  // A server that fails a request may close the connection in place of ending its reply.
  if (ends_with_connection || (request.failed && server_ended_it)) return report(request);

  const std::string_view cause = !has_ended         ? "pending"
                                 : !server_ended_it ? (is_brief ? "abandoned" : "timeout")
                                 : error_ != 0      ? errno_name(error_)
                                                    : "closed";
  request.status += request.status.empty() ? "" : " ";
  // Nothing tells a server when the sender of a datagram gives up.
  request.status += setting_.has_datagrams && !is_client && has_ended ? "ignored" : cause;
  request.failed |= has_ended && (server_ended_it || !is_brief);
  request.unanswered = true;
  request.end_ns = end_ns;
  report(request);
}

}  // namespace pfx
