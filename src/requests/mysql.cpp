// MySQL and MariaDB. The options that change a reply's form are agreed as a connection opens, so
// replies are read in a way that suits them all. A request's tag is its command.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "pfx/base/byte_cursor.hpp"
#include "pfx/requests/protocol.hpp"
#include "pfx/requests/sql.hpp"

namespace pfx {
namespace {

struct MysqlPacket {
  static constexpr size_t header_bytes = 4, longest = 0xffffff;

  explicit MysqlPacket(std::string_view bytes)
      : size(load<uint32_t>(std::as_bytes(std::span(bytes))) & longest),
        sequence(byte_at(bytes, 3)),
        payload(text_after(bytes, header_bytes).substr(0, size)) {}
  uint64_t length() const { return header_bytes + size; }
  uint8_t first() const { return byte_at(payload, 0); }
  ByteCursor after_first() const {
    return ByteCursor(std::as_bytes(std::span(text_after(payload, 1))));
  }

  size_t size;
  uint8_t sequence;
  std::string_view payload;  // its start
};

uint64_t take_mysql_number(ByteCursor& fields) {
  const uint8_t first = fields.take<uint8_t>();
  return first < 0xfc ? first : fields.take_number(first == 0xfc ? 2 : first == 0xfd ? 3 : 8);
}

class Mysql final : public Protocol {
 public:
  static bool recognises_greeting(std::string_view start) {
    const MysqlPacket packet(start);
    return packet.sequence == 0 && start.size() > 6 && packet.length() >= start.size() &&
           packet.size < 1024 &&
           (packet.first() == error || (packet.first() == 10 && std::isdigit(byte_at(start, 5))));
  }
  static bool recognises(std::string_view start) {
    const MysqlPacket packet(start);
    if (packet.sequence != 0 || packet.payload.size() < std::clamp<size_t>(packet.size, 1, 10))
      return false;
    if (packet.first() == execute)
      return packet.payload.substr(std::min<size_t>(6, packet.size), 4) ==
             std::string_view("\1\0\0\0", 4);
    if (packet.first() == close)
      return packet.size == 5 && recognises(text_after(start, packet.length()));
    if (packet.first() == ping) return packet.size == 1;
    const std::string_view text = statement_in(packet).substr(0, 6);
    return (packet.first() == query || packet.first() == prepare) && text.size() >= 4 &&
           std::ranges::all_of(text,
                               [](unsigned char c) { return std::isprint(c) || std::isspace(c); });
  }

  uint64_t read_client(const Unread& unread, RequestQueue& queue) override {
    if (unread.bytes.size() < MysqlPacket::header_bytes) return incomplete;
    const MysqlPacket packet(unread.bytes);
    next_sequence_ = packet.sequence + 1;
    // The rest of a long command, or a file, whose packets' numbers can wrap around to 0.
    if (client_goes_on_ || sends_file_) {
      sends_file_ &= packet.size != 0 || client_goes_on_;
      client_goes_on_ = packet.size == MysqlPacket::longest;
      return packet.length();
    }
    if (unread.awaits(packet.length()) || (packet.size != 0 && packet.payload.empty()))
      return incomplete;
    client_goes_on_ = packet.size == MysqlPacket::longest;
    Request* const request = queue.oldest();
    if (packet.sequence == 0) return read_command(packet, queue);
    if (!request || !is_login(*request)) return malformed;
    if (packet.sequence == 1 && request->tag == login) read_login(packet, *request, queue);
    return packet.length();
  }

  uint64_t read_server(const Unread& unread, RequestQueue& queue) override {
    constexpr size_t needed_bytes = 256;
    if (unread.bytes.size() < MysqlPacket::header_bytes) return incomplete;
    const MysqlPacket packet(unread.bytes);
    if (!server_goes_on_) {
      if (unread.awaits(std::min(packet.length(), needed_bytes)) ||
          (packet.size != 0 && packet.payload.empty()))
        return incomplete;
      if (!read_reply(packet, queue)) return malformed;
    }
    server_goes_on_ = packet.size == MysqlPacket::longest;
    return packet.length();
  }

  void restart_client() override {
    // A connection never uses an id twice, so those of its statements still hold.
    statements_.remove(last_prepared);
    client_goes_on_ = sends_file_ = is_new_ = false;
  }
  void restart_server() override {
    part_ = Part::none;
    server_goes_on_ = false;
  }
  size_t kept_bytes() const override { return statements_.kept_bytes(); }

 private:
  enum Command : uint8_t {
    quit = 1,
    use = 2,
    query = 3,
    list_fields = 4,
    statistics = 9,
    ping = 0x0e,
    change_user = 0x11,
    dump_log = 0x12,
    prepare = 0x16,
    execute = 0x17,
    send_data = 0x18,
    close = 0x19,
    reset_statement = 0x1a,
    fetch = 0x1c,
    dump_log_by_id = 0x1e,
    reset = 0x1f,
    execute_many = 0xfa,
    login = 0xff,  // no command of the protocol's
  };
  enum Reply : uint8_t { ok = 0, wants_file = 0xfb, end_of_list = 0xfe, error = 0xff };
  enum class Part : uint8_t { none, next_result, columns, rows, definitions };
  static constexpr size_t old_end_bytes = 5;  // newer clients get a longer one, and only after rows
  static constexpr std::string_view last_prepared = "4294967295";

  static bool is_login(const Request& request) {
    return request.tag == login || request.tag == change_user;
  }

  // MySQL 8 puts the number of a query's attributes first, then a 1, and then those.
  static std::string_view statement_in(const MysqlPacket& packet) {
    const std::string_view text = text_after(packet.payload, 1);
    if (packet.first() != query || byte_at(text, 1) != 1) return text;
    const size_t count = byte_at(text, 0);
    ByteCursor fields(std::as_bytes(std::span(text_after(text, 2))));
    if (count != 0 && !all_zero(fields.take_bytes((count + 7) / 8))) return "(with attributes)";
    fields.take_bytes(count != 0);
    for (size_t index = 0; index < count; ++index) {
      const bool is_string = fields.take<uint16_t>() % 256 >= 0xf6;
      if (!is_string) return "(with attributes)";
      fields.take_bytes(take_mysql_number(fields));
    }
    for (size_t index = 0; index < count; ++index) fields.take_bytes(take_mysql_number(fields));
    return as_text(fields.take_bytes(UINT64_MAX));
  }

  uint64_t read_command(const MysqlPacket& packet, RequestQueue& queue) {
    const uint8_t command = packet.first();
    const auto named = [](const std::string& text) { return Wording{text, text, true}; };
    const auto id = [&] { return std::to_string(packet.after_first().take<uint32_t>()); };
    is_new_ = false;
    if (command == query || command == prepare) {
      Wording statement = statement_wording(statement_in(packet),
                                            packet.payload.size() < packet.size, SqlDialect::mysql);
      if (command == prepare) statements_.add(last_prepared, statement);
      queue.ask(command == prepare ? preparation_wording(statement) : std::move(statement),
                command);
    } else if (command == execute || command == execute_many || command == fetch) {
      queue.ask(statements_.find(id()), command);
    } else if (command == close) {
      statements_.remove(id());
    } else if (command == dump_log || command == dump_log_by_id) {
      queue.continue_with(RequestQueue::Sequel::no_requests);
    } else if (packet.size == 0 || command > reset) {
      return malformed;
    } else if (command != quit && command != send_data) {
      queue.ask(named(command == use               ? "USE " + std::string(packet.payload.substr(1))
                      : command == ping            ? "ping"
                      : command == change_user     ? "change user"
                      : command == reset           ? "reset connection"
                      : command == reset_statement ? "reset statement"
                                                   : fmt::format("command {}", command)),
                command);
    }
    return packet.length();
  }

  void read_login(const MysqlPacket& packet, Request& request, RequestQueue& queue) {
    constexpr uint32_t uses_tls = 0x800, compresses = 0x20 | 1 << 26;
    constexpr size_t before_user = 32;
    const auto options = load<uint32_t>(std::as_bytes(std::span(packet.payload)));
    is_compressed_ = options & compresses;
    if (options & uses_tls) {
      request.wording = {"ask for encryption", "ask for encryption"};
      queue.end(request);
      return queue.continue_with(RequestQueue::Sequel::another_protocol);
    }
    const std::string_view user = text_after(packet.payload, before_user);
    request.wording.text.assign("connect user=")
        .append(user.substr(0, std::min<size_t>(user.find('\0'), 80)));
    request.wording.kind = request.wording.text;
  }

  // Returns false if the packet makes no sense here.
  bool read_reply(const MysqlPacket& packet, RequestQueue& queue) {
    const uint8_t first = packet.first();
    if (std::exchange(is_new_, false) && packet.sequence == 0)
      queue.ask({"connect", "connect", true}, login);
    const bool is_end = first == end_of_list && packet.size < MysqlPacket::longest;
    Request* request = queue.oldest();
    if (part_ == Part::none) {
      // The end of the definitions that follow a prepared statement's id.
      if (is_end && packet.size == old_end_bytes && packet.sequence != 1) return true;
      // A server that ends an idle connection says why.
      if (first == error && !request) return true;
      const bool is_in_login = request && is_login(*request);
      if (packet.size == 0 ||
          (!is_in_login && packet.sequence != 1 && packet.sequence != next_sequence_))
        return false;
      request = queue.addressee();
      is_reply_ = request != nullptr;
    }
    if (!is_reply_) request = nullptr;
    const uint64_t command = request ? request->tag : uint64_t{query};

    ByteCursor fields = packet.after_first();
    if (first == error) {
      const auto code = fields.take<uint16_t>();
      if (code == 0xffff) return true;  // MariaDB's report of progress
      if (request) read_error(code, as_text(fields.take_bytes(200)), *request);
      part_ = Part::none;
    } else if (command == login || command == change_user) {
      if (first != ok) return true;
      if (is_compressed_) queue.continue_with(RequestQueue::Sequel::another_protocol);
    } else if (command == prepare) {
      read_prepared(packet, *request);
    } else if (command != statistics) {
      if (part_ == Part::none && (command == fetch || command == list_fields)) part_ = Part::rows;
      read_result(packet, is_end);
    }
    if (request && part_ == Part::none) queue.end(*request);
    return true;
  }

  static void read_error(uint16_t code, std::string_view message, Request& request) {
    constexpr size_t state_bytes = 6;
    request.fail(std::to_string(code));
    if (request.wording.is_whole)
      request.error = text_after(message, message.starts_with('#') ? state_bytes : 0);
  }

  void read_prepared(const MysqlPacket& packet, const Request& request) {
    ByteCursor fields = packet.after_first();
    if (part_ == Part::none) {
      statements_.add(std::to_string(fields.take<uint32_t>()), prepared_by(request.wording));
      definitions_left_ = fields.take<uint16_t>();
      definitions_left_ += fields.take<uint16_t>();
    } else if (packet.first() != end_of_list) {
      --definitions_left_;
    }
    part_ = definitions_left_ == 0 ? Part::none : Part::definitions;
  }

  void read_result(const MysqlPacket& packet, bool is_end) {
    constexpr uint16_t has_more_results = 0x08, has_cursor = 0x40;
    const bool is_first = part_ == Part::none || part_ == Part::next_result;
    if (!is_end && !(is_first && packet.first() == ok)) {
      sends_file_ |= is_first && packet.first() == wants_file;
      if (is_first) part_ = packet.first() == wants_file ? Part::next_result : Part::columns;
      return;
    }
    ByteCursor fields = packet.after_first();
    const bool is_old_end = is_end && packet.size == old_end_bytes;
    if (is_old_end) {
      fields.take<uint16_t>();
    } else {
      take_mysql_number(fields);
      take_mysql_number(fields);
    }
    const auto flags = fields.take<uint16_t>();
    const bool rows_follow = is_old_end && part_ == Part::columns && !(flags & has_cursor);
    part_ = rows_follow ? Part::rows : flags & has_more_results ? Part::next_result : Part::none;
  }

  PreparedStatements statements_;
  bool is_new_ = true;
  bool is_compressed_ = false;
  bool client_goes_on_ = false;  // its last packet was full
  bool server_goes_on_ = false;
  bool sends_file_ = false;
  uint8_t next_sequence_ = 1;
  bool is_reply_ = false;
  Part part_ = Part::none;
  uint32_t definitions_left_ = 0;
};

}  // namespace

ProtocolKind mysql_kind() {
  return {.name = "MySQL",
          .make = make_protocol<Mysql>,
          .recognises = Mysql::recognises,
          .recognises_greeting = Mysql::recognises_greeting};
}

}  // namespace pfx
