// HTTP/1.0 and 1.1. Only a message's first line, and the headers that tell its length, are read.
#include <algorithm>
#include <charconv>
#include <optional>

#include "pfx/base/words.hpp"
#include "pfx/requests/protocol.hpp"
#include "pfx/requests/url.hpp"

namespace pfx {
namespace {

// Finds the end of a request or response, once its first line has been taken.
class HttpMessage {
 public:
  enum class Body : uint8_t { none, if_announced, or_until_close };

  bool is_open() const { return part_ != Part::none; }
  bool lasts_until_close() const { return part_ == Part::until_close; }
  bool is_at_body() const { return part_ == Part::body || part_ == Part::chunk_size; }
  // Returns the length of the first line, or of as much of it as there is.
  uint64_t open(std::string_view bytes, Body body) {
    *this = {};
    part_ = Part::headers;
    body_ = body;
    return take_line(bytes).size();
  }

  uint64_t read(const Unread& unread) {
    if (part_ == Part::until_close) return unread.length;
    if (part_ == Part::body) {
      part_ = Part::none;
      return *length_;
    }
    // All the headers that are there are taken at once, which is quicker.
    uint64_t taken = 0;
    while (part_ == Part::headers && !is_in_line_ && taken < unread.bytes.size()) {
      const uint64_t length = read_line({unread.bytes.substr(taken)});
      if (length == Protocol::malformed) return length;
      if (length == Protocol::incomplete) break;
      taken += length;
    }
    return taken != 0 ? taken : read_line(unread);
  }

 private:
  enum class Part : uint8_t { none, headers, body, until_close, chunk_size, trailers };

  uint64_t read_line(const Unread& unread) {
    const bool has_line_end = unread.bytes.find('\n') != std::string_view::npos;
    if (!has_line_end && unread.bytes.size() < Unread::most_bytes) return Protocol::incomplete;
    const bool goes_on = is_in_line_;
    const std::string_view line = take_line(unread.bytes);
    if (goes_on) return line.size();
    if (part_ == Part::chunk_size) return read_chunk(line);
    if (line != "\r\n" && line != "\n")
      return read_header(line) ? line.size() : Protocol::malformed;
    part_ = part_ == Part::trailers ? Part::none : first_part_of_body();
    return line.size();
  }

  static std::optional<uint64_t> length_in(std::string_view text, int base) {
    uint64_t length = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), length, base);
    return parsed.ec == std::errc{} && length >> 60 == 0 ? std::optional(length) : std::nullopt;
  }

  std::string_view take_line(std::string_view bytes) {
    const size_t end = bytes.find('\n');
    is_in_line_ = end == std::string_view::npos;
    return is_in_line_ ? bytes : bytes.substr(0, end + 1);
  }

  bool read_header(std::string_view line) {
    if (const int first = line[0] | 0x20; first != 'c' && first != 't') return true;
    const std::string_view name = line.substr(0, line.find(':'));
    if (equal_ignoring_case(name, "content-length")) {
      length_ = length_in(trimmed(text_after(line, name.size() + 1)), 10);
      return length_.has_value();
    }
    if (equal_ignoring_case(name, "transfer-encoding"))
      is_chunked_ =
          equal_ignoring_case(trimmed(line.substr(line.find_last_of(":,") + 1)), "chunked");
    return true;
  }

  Part first_part_of_body() const {
    if (body_ == Body::none) return Part::none;
    if (is_chunked_) return Part::chunk_size;
    if (length_) return *length_ != 0 ? Part::body : Part::none;
    return body_ == Body::or_until_close ? Part::until_close : Part::none;
  }

  uint64_t read_chunk(std::string_view line) {
    const std::optional<uint64_t> length = length_in(line, 16);
    if (!length || is_in_line_) return Protocol::malformed;
    if (*length == 0) part_ = Part::trailers;
    return line.size() + (*length == 0 ? 0 : *length + 2);
  }

  Part part_ = Part::none;
  Body body_ = Body::none;
  bool is_in_line_ = false;  // one that is too long to be seen at once
  bool is_chunked_ = false;
  std::optional<uint64_t> length_;
};

class Http final : public Protocol {
 public:
  static bool recognises(std::string_view start) {
    constexpr size_t long_line = 255;
    const std::string_view line = start.substr(0, start.find('\n'));
    if (line.size() < start.size() || line.size() < long_line) return has_version(line);
    const std::string_view target = text_after(line, method_of(line).size() + 1);
    return !method_of(line).empty() && (target.starts_with('/') || target.starts_with("http"));
  }

  uint64_t read_client(const Unread& unread, RequestQueue& queue) override {
    if (request_.is_open()) return request_.read(unread);
    const std::string_view line = unread.bytes.substr(0, unread.bytes.find('\n'));
    const bool is_whole = line.size() < unread.bytes.size();
    if (is_whole && trimmed(line).empty()) return line.size() + 1;
    const std::string_view method = method_of(line);
    if (!is_whole && (!unread.is_all || method.empty())) return incomplete;
    if (method.empty() || (is_whole && !has_version(line))) return malformed;
    const std::string_view target = line.substr(method.size() + 1);
    queue.ask(http_wording(method, target.substr(0, target.find(' ')), !is_whole),
              method == "HEAD"      ? head
              : method == "CONNECT" ? tunnel
                                    : ordinary);
    return request_.open(unread.bytes, HttpMessage::Body::if_announced);
  }

  uint64_t read_server(const Unread& unread, RequestQueue& queue) override {
    // Nothing tells whether a response to a missed request has the body that it announces.
    if (role_ == Role::stray && response_.is_at_body() && !unread.bytes.empty() &&
        version.starts_with(unread.bytes.substr(0, version.size()))) {
      if (unread.awaits(version.size())) return incomplete;
      response_ = {};
    }
    if (!response_.is_open()) return open_response(unread, queue);
    const uint64_t length = response_.read(unread);
    Request* const request = role_ >= Role::last ? queue.oldest() : nullptr;
    if (!request || length == incomplete || length == malformed) return length;
    if (response_.lasts_until_close()) request->reply = Request::Reply::until_close;
    if (response_.is_open()) return length;
    queue.end(*request);
    if (role_ == Role::last_of_http) queue.continue_with(RequestQueue::Sequel::another_protocol);
    return length;
  }

  void restart_client() override { request_ = {}; }
  void restart_server() override { response_ = {}; }

 private:
  enum Tag : uint8_t { ordinary, head, tunnel };
  enum class Role : uint8_t { stray, interim, last, last_of_http };  // of a response
  static constexpr std::string_view version = "HTTP/1.";

  // Empty unless the line begins with a word in capitals.
  static std::string_view method_of(std::string_view line) {
    const size_t end =
        std::ranges::find_if_not(
            line, [](char c) { return (c >= 'A' && c <= 'Z') || c == '-' || c == '_'; }) -
        line.begin();
    return end >= 3 && end <= 20 && byte_at(line, end) == ' ' ? line.substr(0, end) : "";
  }
  static bool has_version(std::string_view line) {
    const std::string_view last_word = trimmed(line.substr(line.rfind(' ') + 1));
    return !method_of(line).empty() && last_word.starts_with(version) &&
           last_word.size() == version.size() + 1;
  }

  uint64_t open_response(const Unread& unread, RequestQueue& queue) {
    constexpr size_t through_status = 12;
    const std::string_view start = unread.bytes.substr(0, version.size());
    if (start.starts_with('\r') || start.starts_with('\n')) return 1;
    if (!version.starts_with(start)) return malformed;
    if (unread.bytes.size() < through_status) return incomplete;
    const std::string_view status = unread.bytes.substr(9, 3);
    if (status.find_first_not_of("0123456789") != std::string_view::npos) return malformed;

    Request* const request = queue.addressee();
    const uint64_t tag = request ? request->tag : uint64_t{ordinary};
    const bool changes_protocol = status == "101" || (tag == tunnel && status[0] == '2');
    role_ = !request           ? Role::stray
            : changes_protocol ? Role::last_of_http
            : status[0] == '1' ? Role::interim
                               : Role::last;
    if (role_ >= Role::last) {
      request->status = status;
      request->failed = status[0] >= '4';
    }
    const bool lacks_body =
        changes_protocol || tag == head || status[0] == '1' || status == "204" || status == "304";
    return response_.open(unread.bytes,
                          lacks_body ? HttpMessage::Body::none : HttpMessage::Body::or_until_close);
  }

  HttpMessage request_;
  HttpMessage response_;
  Role role_ = Role::stray;
};

}  // namespace

ProtocolKind http_kind() {
  return {.name = "HTTP", .make = make_protocol<Http>, .recognises = Http::recognises};
}

}  // namespace pfx
