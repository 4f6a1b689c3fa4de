#include "pfx/requests/turns.hpp"

#include "pfx/reports/conversation.hpp"

namespace pfx {

void Turns::ask(RequestQueue& queue) { queue.ask({}); }

void Turns::end_answered(RequestQueue& queue) {
  Request* const request = queue.oldest();
  if (request && request->reply != Request::Reply::awaited) queue.end(*request);
}

uint64_t Turns::read_client(const Unread& unread, RequestQueue& queue) {
  const uint64_t now_ns = queue.message_ns();
  const bool has_paused = now_ns >= std::exchange(last_spoke_ns_, now_ns) + Conversation::brief_ns;
  end_answered(queue);
  Request* const request = queue.oldest();
  if (request && has_paused && queue.is_retry()) {
    ++request->tries;
    request->last_try_ns = now_ns;
  } else if (!request || has_paused) {
    // What it said before the pause needed no reply.
    if (request) queue.drop(*request);
    ask(queue);
  }
  return unread.length;
}

uint64_t Turns::read_server(const Unread& unread, RequestQueue& queue) {
  if (Request* const request = queue.oldest()) {
    request->reply = Request::Reply::until_next_request;
    request->end_ns = queue.message_ns();
  }
  return unread.length;
}

const ProtocolKind& unknown_protocol() {
  static const ProtocolKind kind{.name = "unknown",
                                 .make = make_protocol<Turns>,
                                 .pairing = ProtocolKind::Pairing::by_turns,
                                 .is_readable = false};
  return kind;
}

}  // namespace pfx
