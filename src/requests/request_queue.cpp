#include "pfx/requests/request_queue.hpp"

#include <algorithm>

namespace pfx {

Request& RequestQueue::ask(Wording wording, uint64_t tag) {
  Request& request = waiting_.emplace_back();
  request.protocol = protocol_;
  request.is_readable = is_readable_;
  request.wording = std::move(wording);
  request.tag = tag;
  request.caller = caller_;
  request.begin_ns = request.last_try_ns = message_ns_;
  // A protocol may yet add to its text, and a reply its error.
  constexpr size_t spare_bytes = 256;
  request.kept_bytes =
      sizeof request + request.wording.text.size() + request.wording.kind.size() + spare_bytes;
  kept_bytes_ += request.kept_bytes;
  return request;
}

Request* RequestQueue::find(uint64_t tag) {
  const auto found = std::ranges::find(waiting_, tag, &Request::tag);
  return found == waiting_.end() ? nullptr : &*found;
}

Request* RequestQueue::addressee() {
  (waiting_.empty() ? saw_stray_reply_ : saw_reply_) = true;
  return oldest();
}

std::list<Request>::iterator RequestQueue::place_of(const Request& request) {
  return std::ranges::find_if(waiting_, [&](const Request& each) { return &each == &request; });
}

void RequestQueue::end(Request& request) {
  ended_.splice(ended_.end(), waiting_, place_of(request));
}

void RequestQueue::drop(Request& request) {
  kept_bytes_ -= request.kept_bytes;
  waiting_.erase(place_of(request));
}

}  // namespace pfx
