// HTTP/2 without TLS. Its frames time each stream, but its headers are compressed with a table that
// depends on all earlier ones, so they are not read.
#include "pfx/requests/protocol.hpp"

namespace pfx {
namespace {

class Http2 final : public Protocol {
 public:
  static bool recognises(std::string_view start) {
    if (start.starts_with(preface)) return true;
    // On an old connection: whole frames, of which one begins a stream.
    bool has_request = false;
    for (; start.size() >= frame_header; start = text_after(start, Frame(start).length)) {
      const Frame frame(start);
      if (!frame.is_valid() || byte_at(start, 0) != 0 || frame.length > start.size()) return false;
      has_request |= frame.type == headers && frame.stream % 2 == 1 && frame.flags & end_headers;
    }
    return has_request && start.empty();
  }

  uint64_t read_client(const Unread& unread, RequestQueue& queue) override {
    if (unread.bytes.size() < frame_header) return incomplete;
    if (unread.bytes.starts_with(preface.substr(0, frame_header))) return preface.size();
    const Frame frame(unread.bytes);
    if (!frame.is_valid()) return malformed;
    if (frame.type == headers && frame.stream > last_stream_) {
      last_stream_ = frame.stream;
      queue.ask({}, frame.stream);
    }
    if (Request* const request = frame.type == reset ? queue.find(frame.stream) : nullptr) {
      request->fail("cancelled");
      request->unanswered = true;
      queue.end(*request);
    }
    return frame.length;
  }

  uint64_t read_server(const Unread& unread, RequestQueue& queue) override {
    if (unread.bytes.size() < frame_header) return incomplete;
    const Frame frame(unread.bytes);
    if (!frame.is_valid()) return malformed;
    const bool ends = frame.type <= headers ? frame.flags & end_stream : frame.type == reset;
    if (Request* const request = ends ? queue.find(frame.stream) : nullptr) {
      request->status = frame.type == reset ? "reset" : "answered";
      request->failed = frame.type == reset;
      queue.end(*request);
    }
    return frame.length;
  }

 private:
  static constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
  static constexpr size_t frame_header = 9;
  static constexpr uint8_t headers = 1, reset = 3, last_type = 0x10;
  static constexpr uint8_t end_stream = 1, end_headers = 4, known_flags = 0x2d;

  struct Frame {
    explicit Frame(std::string_view bytes)
        : length(frame_header + big_endian(bytes, 0, 3)),
          type(byte_at(bytes, 3)),
          flags(byte_at(bytes, 4)),
          stream(big_endian(bytes, 5, 4)) {}
    bool is_valid() const {
      return type <= last_type && !(flags & ~known_flags) && stream >> 31 == 0 &&
             (type > reset || stream != 0);
    }

    uint64_t length;
    uint8_t type;
    uint8_t flags;
    uint32_t stream;
  };

  uint32_t last_stream_ = 0;
};

}  // namespace

ProtocolKind http2_kind() {
  return {.name = "HTTP/2",
          .make = make_protocol<Http2>,
          .recognises = Http2::recognises,
          .pairing = ProtocolKind::Pairing::by_id,
          .is_readable = false};
}

}  // namespace pfx
