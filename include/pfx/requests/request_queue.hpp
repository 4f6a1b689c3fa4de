#pragma once

#include <list>
#include <utility>

#include "pfx/requests/request.hpp"

namespace pfx {

// The requests that wait for their replies on one connection, the oldest first. This is all that a
// Protocol acts on. "The message" is the one that the protocol is reading.
class RequestQueue {
 public:
  // What the connection carries after the message.
  enum class Sequel : uint8_t { same_protocol, another_protocol, no_requests };

  // Adds a request that begins with the message.
  Request& ask(Wording wording, uint64_t tag = 0);
  // Each is null if there is none.
  Request* oldest() { return waiting_.empty() ? nullptr : &waiting_.front(); }
  Request* newest() { return waiting_.empty() ? nullptr : &waiting_.back(); }
  Request* find(uint64_t tag);
  // As oldest(), for a message that can only be part of a reply. If there is none, requests have
  // been missed.
  Request* addressee();
  // The request ends with the message's last byte. Without a status, it has succeeded.
  void end(Request& request);
  void drop(Request& request);
  void continue_with(Sequel sequel) { sequel_ = sequel; }

  // When the message began.
  uint64_t message_ns() const { return message_ns_; }
  // Whether the client has sent the message because it got no reply to an earlier one.
  bool is_retry() const { return is_retry_; }

 private:
  friend class Exchange;

  std::list<Request>::iterator place_of(const Request& request);

  std::list<Request> waiting_;
  std::list<Request> ended_;
  size_t kept_bytes_ = 0;
  std::string_view protocol_;
  bool is_readable_ = true;
  uint64_t message_ns_ = 0;
  Requester caller_;
  bool is_retry_ = false;
  bool saw_reply_ = false;
  bool saw_stray_reply_ = false;
  Sequel sequel_ = Sequel::same_protocol;
};

}  // namespace pfx
