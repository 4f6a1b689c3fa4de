// TLS: turns, of which only the client's hello can be read.
#include "pfx/reports/conversation.hpp"
#include "pfx/requests/turns.hpp"

namespace pfx {
namespace {

class Tls final : public Turns {
 public:
  static bool recognises(std::string_view start) {
    const uint8_t type = byte_at(start, 0);
    return start.size() >= header_bytes && (type == handshake || type == application_data) &&
           byte_at(start, 1) == 3 && byte_at(start, 2) <= 4 &&
           big_endian(start, 3, 2) <= longest_record;
  }

  uint64_t read_client(const Unread& unread, RequestQueue& queue) override {
    if (is_tls_alert(unread.bytes)) return length_of_record(unread);
    if (stage_ == Stage::data) return Turns::read_client(unread, queue);
    if (unread.awaits(header_bytes + 1)) return incomplete;
    const uint8_t type = byte_at(unread.bytes, 0);
    const uint64_t length = length_of_record(unread);
    if (stage_ == Stage::start && type == handshake) {
      if (unread.awaits(length)) return incomplete;
      server_name_ = server_name_in(text_after(unread.bytes, header_bytes));
      ask_with(queue, server_name_.empty() ? "handshake" : "handshake " + server_name_).tag =
          handshake;
      stage_ = Stage::after_hello;
      return length;
    }
    // The rest of the handshake is no request. TLS 1.3 disguises its one record as data.
    const bool is_disguised = type == application_data && stage_ == Stage::after_hello;
    const bool is_of_handshake = stage_ != Stage::start && (type == handshake || type == new_keys);
    if (type != new_keys) stage_ = is_of_handshake ? Stage::in_plain_handshake : Stage::data;
    if (is_disguised || is_of_handshake) {
      end_answered(queue);
      return length;
    }
    return Turns::read_client(unread, queue);
  }

  uint64_t read_server(const Unread& unread, RequestQueue& queue) override {
    if (!is_tls_alert(unread.bytes)) return Turns::read_server(unread, queue);
    // In answer to the hello it is a refusal; later it only says that the connection ends.
    if (Request* const request = queue.oldest();
        request && request->tag == handshake && request->reply == Request::Reply::awaited) {
      request->fail("alert");
      queue.end(*request);
    }
    return length_of_record(unread);
  }

 private:
  static constexpr size_t header_bytes = 5, longest_record = (1 << 14) + 2048;
  enum class Stage : uint8_t { start, after_hello, in_plain_handshake, data };
  static constexpr uint8_t new_keys = 20, handshake = 22, application_data = 23;

  static uint64_t length_of_record(const Unread& unread) {
    return unread.awaits(header_bytes) ? incomplete : header_bytes + big_endian(unread.bytes, 3, 2);
  }

  static std::string_view server_name_in(std::string_view hello) {
    constexpr uint8_t client_hello = 1;
    constexpr size_t before_session = 4 + 2 + 32, longest_name = 255;
    if (byte_at(hello, 0) != client_hello) return {};
    std::string_view rest = text_after(hello, before_session);
    // The session's id, the ciphers and the compressors, each after its length.
    for (const size_t width : {1, 2, 1})
      rest = text_after(rest, width + big_endian(rest, 0, width));
    for (rest = text_after(rest, 2); rest.size() > 4;
         rest = text_after(rest, 4 + big_endian(rest, 2, 2))) {
      if (big_endian(rest, 0, 2) != 0) continue;
      const size_t length = big_endian(rest, 7, 2);
      const std::string_view name = text_after(rest, 9).substr(0, length);
      return name.size() == length && length <= longest_name ? name : "";
    }
    return {};
  }

  void restart_client() override { stage_ = Stage::data; }

  Request& ask_with(RequestQueue& queue, const std::string& text) {
    Request& request = queue.ask({text, text});
    request.server_name = server_name_;
    return request;
  }
  void ask(RequestQueue& queue) override { ask_with(queue, server_name_); }

  Stage stage_ = Stage::start;
  std::string server_name_;
};

}  // namespace

ProtocolKind tls_kind() {
  return {.name = "TLS",
          .make = make_protocol<Tls>,
          .recognises = Tls::recognises,
          .pairing = ProtocolKind::Pairing::by_turns,
          .is_readable = false};
}

}  // namespace pfx
