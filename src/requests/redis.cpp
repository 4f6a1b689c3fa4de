// Redis, in RESP 2 and 3. It is read value by value, so that a long one is only skipped.
#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <optional>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/requests/protocol.hpp"
#include "pfx/requests/secrets.hpp"

namespace pfx {
namespace {

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// The line that begins a value, and for a string, the start of its bytes.
struct RespValue {
  static constexpr size_t shown_bytes = 128;
  static constexpr int64_t largest = int64_t{1} << 32;

  // `length` is Protocol::incomplete or malformed if it cannot be read.
  RespValue(const Unread& unread, size_t wanted_bytes)
      : type(static_cast<char>(byte_at(unread.bytes, 0))) {
    if (unread.bytes.empty()) return;
    const bool is_string = type == '$' || type == '=' || type == '!';
    const bool is_list = type == '*' || type == '~' || type == '>' || type == '%' || type == '|';
    length = Protocol::malformed;
    if (!is_string && !is_list && std::string_view("+-:_#,(").find(type) == std::string_view::npos)
      return;
    const size_t line_end = unread.bytes.find("\r\n");
    if (line_end == std::string_view::npos) {
      length = Protocol::incomplete;
      return;
    }
    text = unread.bytes.substr(1, line_end - 1);
    const std::optional<int64_t> size = to_number<int64_t>(text);
    if ((is_string || is_list || type == ':') && !size) return;
    if ((is_string || is_list) && (*size < -1 || *size > largest)) return;
    length = line_end + 2;
    if (is_list && *size > 0) elements = type == '%' || type == '|' ? 2 * *size : *size;
    if (!is_string || *size < 0) return;
    const size_t wanted = std::min<uint64_t>(*size, wanted_bytes);
    text = text_after(unread.bytes, length).substr(0, wanted);
    is_cut = static_cast<int64_t>(text.size()) < *size;
    length = unread.awaits(length + wanted) ? Protocol::incomplete : length + *size + 2;
  }
  bool is_read() const { return length != Protocol::incomplete && length != Protocol::malformed; }

  char type;
  uint64_t length = Protocol::incomplete;
  uint64_t elements = 0;
  std::string_view text;
  bool is_cut = false;
};

// Words a command as its arguments come, and hides those that may be secret.
class RedisCommand {
 public:
  void add(std::string_view word, bool is_cut) {
    if (words_ == 0 || (words_ == 1 && has_subcommands())) {
      wording_.kind += words_ == 0 ? "" : " ";
      for (const char c : word.substr(0, longest_name))
        wording_.kind += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    }
    const bool mentions = words_ < first_hidden_ && mentions_secret(word);
    // A key such as "password" is shown, but a value that has such a word is not.
    if (mentions) first_hidden_ = std::max<uint64_t>(words_, name() == "AUTH" ? 1 : 2);
    if (is_any_of(name(), {"ACL SETUSER", "SENTINEL SET"})) hide_from(3);
    // What follows a script's keys are its parameters.
    if (words_ == 2 && (name().starts_with("EVAL") || name().starts_with("FCALL")))
      hide_from(3 + to_number<uint32_t>(word).value_or(0));
    if (words_ == 2 && name() == "CLIENT REPLY") reply_mode_ = word;
    show(words_ < first_hidden_ ? word : words_ == first_hidden_ ? "?" : "", is_cut);
    ++words_;
  }

  std::string_view name() const { return wording_.kind; }
  std::string_view reply_mode() const { return reply_mode_; }
  uint64_t words() const { return words_; }
  Wording take_wording() { return std::move(wording_); }

 private:
  static constexpr size_t longest_name = 32, longest_text = 256;

  bool has_subcommands() const {
    return is_any_of(
        name(), {"ACL", "CLIENT", "CLUSTER", "COMMAND", "CONFIG", "DEBUG", "FUNCTION", "MEMORY",
                 "OBJECT", "REPLCONF", "SCRIPT", "SENTINEL", "SLOWLOG", "XGROUP", "XINFO"});
  }
  void hide_from(uint64_t word) { first_hidden_ = std::min(first_hidden_, word); }
  void show(std::string_view word, bool is_cut) {
    std::string& text = wording_.text;
    if (words_ > first_hidden_ || is_full_) return;
    is_full_ = text.size() + word.size() > longest_text;
    text.append(words_ == 0 ? "" : " ").append(is_full_ ? "" : word);
    if (is_full_ || (is_cut && words_ < first_hidden_)) text += "...";
  }

  Wording wording_;
  std::string reply_mode_;
  uint64_t words_ = 0;
  uint64_t first_hidden_ = UINT64_MAX;
  bool is_full_ = false;
};

class Redis final : public Protocol {
 public:
  static bool recognises(std::string_view start) {
    const Unread unread{start};
    if (const RespValue list(unread, 0); list.type == '*' && list.is_read() && list.elements != 0) {
      const RespValue name({text_after(start, list.length)}, 1);
      return name.type == '$' && name.is_read() && std::isalpha(byte_at(name.text, 0));
    }
    // A name alone on its line may be from the middle of a command, with its arguments to follow.
    if (start.starts_with("PING\r\n")) return true;
    return start.find("\r\n") != std::string_view::npos &&
           is_any_of(start.substr(0, start.find(' ')),
                     {"GET", "SET", "DEL", "INCR", "INFO", "BLPOP", "SELECT"});
  }

  uint64_t read_client(const Unread& unread, RequestQueue& queue) override {
    if (words_left_ == 0 && !unread.bytes.starts_with('*')) return read_inline(unread, queue);
    const RespValue value(unread, RespValue::shown_bytes);
    if (!value.is_read()) return value.length;
    if (words_left_ == 0) {
      words_left_ = value.elements;
      begin_ns_ = queue.message_ns();
      command_ = {};
      return value.length;
    }
    if (value.type != '$') return malformed;
    command_.add(value.text, value.is_cut);
    if (--words_left_ == 0) ask(queue);
    return value.length;
  }

  uint64_t read_server(const Unread& unread, RequestQueue& queue) override {
    constexpr size_t longest_word = 16;
    const RespValue value(unread, unread.bytes.starts_with('!') ? longest_word : 0);
    if (!value.is_read()) return value.length;
    if (values_left_ == 0) {
      Request* const oldest = queue.oldest();
      const bool may_be_pushed =
          value.type == '>' || (value.type == '*' && (!oldest || oldest->tag != 0));
      std::string_view topic;
      if (may_be_pushed && value.elements != 0) {
        const RespValue first({text_after(unread.bytes, value.length), unread.is_all},
                              longest_word);
        if (first.length == incomplete && !unread.is_all) return incomplete;
        topic = first.text;
      }
      is_reply_ = is_reply(value, topic, oldest) && queue.addressee();
      values_left_ = 1;
    }
    // Attributes come before the value that they describe.
    values_left_ += value.elements - (value.type != '|');
    Request* const request = is_reply_ ? queue.oldest() : nullptr;
    if (request && !request->failed && (value.type == '-' || value.type == '!'))
      request->fail(
          std::string(value.text.substr(0, std::min(value.text.find(' '), longest_word))));
    if (request && values_left_ == 0) queue.end(*request);
    return value.length;
  }

  void restart_client() override { words_left_ = 0; }
  void restart_server() override { values_left_ = 0; }

 private:
  // A request's tag is 0 unless a subscriber may make it. Then it counts the confirmations that are
  // due, or is 1.
  static bool is_reply(const RespValue& value, std::string_view topic, Request* oldest) {
    if (!topic.ends_with("subscribe"))
      return value.type != '>' && !is_any_of(topic, {"message", "pmessage", "smessage"});
    if (!oldest || !equal_ignoring_case(oldest->wording.kind, topic)) return false;
    return oldest->tag <= 1 || --oldest->tag == 0;
  }

  uint64_t read_inline(const Unread& unread, RequestQueue& queue) {
    const size_t line_end = unread.bytes.find('\n');
    if (line_end == std::string_view::npos) return incomplete;
    if (!std::isalpha(byte_at(unread.bytes, 0)) && !std::isspace(byte_at(unread.bytes, 0)))
      return malformed;
    command_ = {};
    begin_ns_ = queue.message_ns();
    for (const std::string_view word : split(unread.bytes.substr(0, line_end), " "))
      command_.add(word.substr(0, RespValue::shown_bytes), word.size() > RespValue::shown_bytes);
    if (command_.words() != 0) ask(queue);
    return line_end + 1;
  }

  void ask(RequestQueue& queue) {
    const std::string_view name = command_.name(), mode = command_.reply_mode();
    if (is_any_of(name, {"MONITOR", "SYNC", "PSYNC"}))
      return queue.continue_with(RequestQueue::Sequel::no_requests);
    if (equal_ignoring_case(mode, "on") || name == "RESET") is_muted_ = false;
    is_muted_ |= equal_ignoring_case(mode, "off");
    const bool is_skipped = std::exchange(skips_next_, equal_ignoring_case(mode, "skip"));
    if (is_muted_ || is_skipped || skips_next_ || name == "REPLCONF ACK") return;
    const uint64_t tag = name.ends_with("SUBSCRIBE") ? std::max<uint64_t>(command_.words() - 1, 1)
                                                     : is_any_of(name, {"PING", "QUIT", "RESET"});
    queue.ask(command_.take_wording(), tag).begin_ns = begin_ns_;
  }

  RedisCommand command_;
  uint64_t words_left_ = 0;
  uint64_t begin_ns_ = 0;
  bool is_muted_ = false;  // by CLIENT REPLY, like the next
  bool skips_next_ = false;
  uint64_t values_left_ = 0;
  bool is_reply_ = false;
};

}  // namespace

ProtocolKind redis_kind() {
  return {.name = "Redis", .make = make_protocol<Redis>, .recognises = Redis::recognises};
}

}  // namespace pfx
