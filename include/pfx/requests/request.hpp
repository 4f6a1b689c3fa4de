#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pfx {

// What was asked, without its secrets. Raw bytes.
struct Wording {
  std::string text;
  std::string kind;  // the same for requests that differ only in their values
  // Whether `text` hides nothing, so that an error which quotes the request gives nothing away.
  bool is_whole = false;
};

// The thread that moved a request's first byte.
struct Requester {
  uint32_t pid = 0;
  uint32_t tid = 0;
};

struct Request {
  enum class Reply : uint8_t {
    awaited,
    until_next_request,  // nothing marks its end, so it has ended once the client speaks again
    until_close,
  };

  uint64_t duration_ns() const { return connect_ns + (end_ns > begin_ns ? end_ns - begin_ns : 0); }
  void fail(std::string cause) {
    status = std::move(cause);
    failed = true;
  }

  std::string_view protocol;
  bool is_readable = true;
  Wording wording;
  std::string status;
  std::string error;        // the server's own words
  std::string server_name;  // of TLS
  bool failed = false;
  bool unanswered = false;
  uint32_t tries = 1;
  Requester caller;
  uint64_t begin_ns = 0;
  uint64_t last_try_ns = 0;
  uint64_t end_ns = 0;
  uint64_t connect_ns = 0;  // of a client's first request on a connection

  // These are for its protocol, while it waits.
  Reply reply = Reply::awaited;
  uint64_t tag = 0;
  bool is_marker = false;  // it only keeps a place in the order of replies, and is not reported
  size_t kept_bytes = 0;   // an estimate
};

}  // namespace pfx
