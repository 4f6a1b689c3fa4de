// PostgreSQL's protocol 3. A request's tag is the type of the message that ends its reply.
#include <optional>

#include "pfx/base/byte_cursor.hpp"
#include "pfx/requests/protocol.hpp"
#include "pfx/requests/sql.hpp"

namespace pfx {
namespace {

class Postgresql final : public Protocol {
 public:
  static bool recognises(std::string_view start) {
    if (is_untyped(start)) return true;
    // On an old connection: sound messages, up to one that has a statement or names one.
    for (; start.size() > header_bytes && start[1] == 0;
         start = text_after(start, Message(start).length)) {
      Message message(start);
      if (message.length < header_bytes) return false;
      const size_t text_end = header_bytes + message.fields.take_text().size() + 1;
      if (message.type == 'Q')
        return text_end == message.length || text_end > std::max<size_t>(start.size(), 32);
      if (message.type == 'P' || message.type == 'B')
        return text_end + 3 <= std::min(message.length, start.size());
      if (std::string_view("CDEHS").find(message.type) == std::string_view::npos) return false;
    }
    return false;
  }

  uint64_t read_client(const Unread& unread, RequestQueue& queue) override {
    if (unread.bytes.size() < header_bytes) return incomplete;
    if (unread.bytes[0] == 0) return read_untyped(unread, queue);
    Message message(unread.bytes);
    if (!message.is_among("QPBESHCDFXpdcf")) return malformed;
    if (message.is_among("QPBEC") && unread.awaits(message.length)) return incomplete;
    const bool is_cut = unread.bytes.size() < message.length;
    const auto statement = [&] {
      const std::string_view text = message.fields.take_text();
      return statement_wording(text, is_cut && message.fields.empty(), SqlDialect::postgresql);
    };
    if (message.type == 'Q' || message.type == 'F') {
      ask_to_prepare(queue, parsed);
      queue.ask(message.type == 'Q' ? statement() : Wording{"function call", "function call"},
                ready);
    } else if (message.type == 'P') {
      ask_to_prepare(queue, parsed);
      const std::string_view name = message.fields.take_text();
      unexecuted_ = {std::string(name), statement(), queue.message_ns()};
      statements_.add(name, unexecuted_->statement);
    } else if (message.type == 'B') {
      const std::string_view portal = message.fields.take_text();
      const std::string_view name = message.fields.take_text();
      if (is_cut && message.fields.empty()) return incomplete;
      if (unexecuted_ && unexecuted_->name != name) ask_to_prepare(queue, parsed);
      portals_.add(portal, statements_.find(name));
    } else if (message.type == 'E') {
      unexecuted_.reset();
      queue.ask(portals_.find(message.fields.take_text()), completed);
    } else if (message.type == 'C') {
      const bool is_statement = message.fields.take<char>() == 'S';
      (is_statement ? statements_ : portals_).remove(message.fields.take_text());
    } else if (message.type == 'H') {
      ask_to_prepare(queue, parsed);
    } else if (message.type == 'S' && !is_copying_) {
      sync(queue);
    }
    is_copying_ &= message.type != 'c' && message.type != 'f';
    return message.length;
  }

  uint64_t read_server(const Unread& unread, RequestQueue& queue) override {
    if (Request* const request = queue.oldest();
        request && request->tag == encryption && !unread.bytes.starts_with('E')) {
      if (unread.bytes.empty()) return incomplete;
      if (unread.bytes[0] == 'N') request->status = "declined";
      if (unread.bytes[0] != 'N') queue.continue_with(RequestQueue::Sequel::another_protocol);
      queue.end(*request);
      return 1;
    }
    if (unread.bytes.size() < header_bytes) return incomplete;
    Message message(unread.bytes);
    if (!message.is_among("RSKZTDCEINA123ntsGHWdcVv") ||
        (message.type == ready && message.length != 6) ||
        (message.is_among("123nsIc") && message.length != header_bytes)) {
      return malformed;
    }
    if (message.type == 'E' && unread.awaits(message.length)) return incomplete;
    // These may come at any time, and an error may come unasked as the server stops.
    if (message.is_among("NAS")) return message.length;
    Request* const request = message.is_among("DCIsZ") ? queue.addressee() : queue.oldest();
    if (!request) return message.length;

    if (message.type == ready) {
      end_batch(queue);
    } else if (message.type == 'E') {
      read_error(message.fields, *request);
      is_copying_ = false;
      if (!ends_batch(*request)) queue.end(*request);
    } else if (message.type == 'G' && request->tag != ready) {
      // The server ignores a Sync until the copy has ended.
      request->tag = completed;
      is_copying_ = true;
    } else if (message.type == 'W') {
      queue.end(*request);
      queue.continue_with(RequestQueue::Sequel::no_requests);
    } else if (request->tag ==
               static_cast<uint64_t>(message.is_among("Is") ? completed : message.type)) {
      queue.end(*request);
    }
    return message.length;
  }

  // A missed message may have given a name to another statement.
  void restart_client() override {
    statements_ = portals_ = {};
    unexecuted_.reset();
    is_copying_ = false;
  }
  void restart_server() override { is_skipping_ = false; }
  size_t kept_bytes() const override { return statements_.kept_bytes() + portals_.kept_bytes(); }

 private:
  static constexpr size_t header_bytes = 5;
  static constexpr char ready = 'Z', completed = 'C', parsed = '1';
  // Two more tags: of an Execute with its Sync, which ends as `ready` does, and of a one-byte
  // reply.
  static constexpr char synced = 1, encryption = 2;
  static constexpr uint32_t protocol_3 = 3, cancel = 80877102, use_tls = 80877103,
                            use_gss = 80877104;

  struct Message {
    explicit Message(std::string_view bytes)
        : type(bytes[0]),
          length(uint64_t{1} + big_endian(bytes, 1, 4)),
          fields(std::as_bytes(std::span(text_after(bytes.substr(0, length), header_bytes)))) {}
    bool is_among(std::string_view types) const {
      return types.find(type) != std::string_view::npos && length >= header_bytes &&
             length >> 30 == 0;
    }

    char type;
    size_t length;
    ByteCursor fields;
  };
  struct Parse {
    std::string name;
    Wording statement;
    uint64_t begin_ns;
  };

  static bool ends_batch(const Request& request) {
    return request.tag == ready || request.tag == synced;
  }

  // The messages that open a connection have no type.
  static bool is_untyped(std::string_view start) {
    const uint32_t length = big_endian(start, 0, 4), code = big_endian(start, 4, 4);
    return start.size() >= 8 && length >= 8 && length <= 10'000 &&
           ((code >> 16 == protocol_3 && (code & 0xffff) < 16) ||
            (code >= cancel && code <= use_gss));
  }

  static uint64_t read_untyped(const Unread& unread, RequestQueue& queue) {
    const uint32_t length = big_endian(unread.bytes, 0, 4), code = big_endian(unread.bytes, 4, 4);
    if (unread.bytes.size() < 8) return incomplete;
    if (!is_untyped(unread.bytes)) return malformed;
    if (unread.awaits(length)) return incomplete;
    if (code == use_tls || code == use_gss) {
      queue.ask({"ask for encryption", "ask for encryption"}, encryption);
    } else if (code != cancel) {
      std::string text = "connect";
      for (ByteCursor fields(std::as_bytes(std::span(unread.bytes.substr(8, length - 8))));
           !fields.empty();) {
        const std::string_view name = fields.take_text(), value = fields.take_text();
        if (name == "user" || name == "database")
          text.append(" ").append(name).append("=").append(value);
      }
      queue.ask({text, text, true}, ready);
    }
    return length;
  }

  // A statement that is parsed and then executed is one request; one that is only parsed is its
  // own.
  void ask_to_prepare(RequestQueue& queue, char end) {
    if (!unexecuted_) return;
    queue.ask(preparation_wording(unexecuted_->statement), end).begin_ns = unexecuted_->begin_ns;
    unexecuted_.reset();
  }

  // The commit is part of the last statement before a Sync, and can be slow or fail.
  void sync(RequestQueue& queue) {
    Request* const last = queue.newest();
    if (unexecuted_) {
      ask_to_prepare(queue, ready);
    } else if (last && last->tag == completed) {
      last->tag = synced;
    } else {
      queue.ask({}, ready).is_marker = true;
    }
  }

  // After an error, the server skips everything up to the next Sync.
  void end_batch(RequestQueue& queue) {
    for (bool is_last = false; !is_last && queue.oldest();) {
      Request& request = *queue.oldest();
      is_last = ends_batch(request);
      if (!request.failed && is_skipping_) request.status = "skipped";
      queue.end(request);
    }
    is_skipping_ = false;
  }

  void read_error(ByteCursor fields, Request& request) {
    constexpr size_t longest_code = 5, longest_message = 200;
    request.fail("error");
    is_skipping_ = true;
    while (const char field = fields.take<char>()) {
      const std::string_view value = fields.take_text();
      if (field == 'C' && !value.empty()) request.status = value.substr(0, longest_code);
      if (field == 'M' && request.wording.is_whole)
        request.error = value.substr(0, longest_message);
    }
  }

  PreparedStatements statements_;
  PreparedStatements portals_;
  std::optional<Parse> unexecuted_;
  bool is_copying_ = false;  // from the client, after an Execute
  bool is_skipping_ = false;
};

}  // namespace

ProtocolKind postgresql_kind() {
  return {.name = "PostgreSQL",
          .make = make_protocol<Postgresql>,
          .recognises = Postgresql::recognises};
}

}  // namespace pfx
