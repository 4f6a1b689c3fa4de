#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pfx/events/events.hpp"

namespace pfx {

enum class Side : uint8_t { unknown, client, server };

// A time in which one end of a connection was kept waiting for the other.
struct Wait {
  enum class For : uint8_t { connect, greeting, reply, rest, room };

  For what = For::reply;
  uint64_t since_ns = 0;
  uint64_t duration_ns = 0;
  bool in_vain = false;  // what it waited for never came
  std::string request;   // the start of the client's latest
};

// With this, one end closes a TLS connection. TLS 1.3 disguises it as two bytes of data.
bool is_tls_alert(std::string_view data);

// Follows whose turn it is on one connection, as seen from one end, and keeps the longest wait. It
// knows no syscall, and no protocol.
//
// Silence alone is no wait: a kept connection is idle after a reply, and a log gets none. So a
// silence counts if the server ends it, or else if the program showed that it was waiting.
class Conversation {
 public:
  static constexpr uint32_t kept_bytes = 128;  // of a request
  // Any call may take this long on a busy machine. Only the wait for a reply counts if it is less.
  static constexpr uint64_t brief_ns = 10'000'000;

  // One call on the connection.
  struct Act {
    bool is_brief() const { return exit_ns - entry_ns < brief_ns; }

    uint64_t entry_ns = 0;
    uint64_t exit_ns = 0;
    const Thread* thread = nullptr;  // a look may lack it
  };
  // A client's latest try to connect.
  struct Handshake {
    uint64_t since_ns = 0;
    std::optional<uint64_t> until_ns;  // empty if it neither succeeded nor failed
    bool has_failed = false;
  };
  struct Message {
    uint64_t bytes = 0;
    std::string_view start;
  };

  Conversation() = default;
  // If the side is unknown, whoever speaks first is the client.
  Conversation(Side side, bool has_datagrams, uint64_t start_ns)
      : side_(side), has_datagrams_(has_datagrams), last_ns_(start_ns) {}

  void accept(uint64_t time_ns);
  // A connect, or a wait for one, after which it may still be under way.
  void try_connecting(const Act& act);
  void end_connecting(uint64_t time_ns, bool has_failed);

  void write(const Act& act, const Message& message);
  void read(const Act& act, const Message& message);
  // A write or a poll was held up, or refused, by a peer that does not read.
  void lack_room(const Act& act);
  void find_room(uint64_t time_ns);
  // A read, peek or poll took no data. It `insists` if it could not end without data, unless the
  // connection or the program's patience did; an event loop's poll, say, has other things to do.
  void look(const Act& act, bool insists);
  // What the next read takes had come by this time.
  void note_arrival(uint64_t time_ns);
  // Whether the socket is in an epoll set. The program is then taken to look all the time.
  void watch(bool is_watched, uint64_t time_ns);
  // The peer ended its data, or the connection failed.
  void hang_up(uint64_t time_ns);
  // Ends the waits that are under way.
  void stop(uint64_t time_ns);

  Side side() const { return side_; }
  bool is_connecting() const { return connecting_.has_value(); }
  const std::optional<Handshake>& handshake() const { return handshake_; }
  // Whether the client's latest message repeats one that got no reply.
  bool is_retrying() const { return is_retried_; }
  // These two are complete after stop().
  const std::optional<Wait>& longest() const { return longest_; }
  // When the client last stopped waiting for a reply, or for more of one, that did not come. 0 if
  // it never did, or only briefly.
  uint64_t waited_in_vain_until_ns() const { return waited_in_vain_until_ns_; }

 private:
  struct Span {
    uint64_t duration_ns() const { return until_ns - std::min(since_ns, until_ns); }
    void reach(uint64_t time_ns) { until_ns = std::max(until_ns, time_ns); }

    uint64_t since_ns = 0;
    uint64_t until_ns = 0;
  };

  static void extend(std::optional<Span>& span, const Act& act);
  bool awaits_reply() const { return speaker_ == Side::client || unanswered_ != 0; }
  bool is_retry(const Message& message) const;
  void hear_client(uint64_t time_ns, const Message& message);
  // `silence` is the part of the time since the last bytes in which the client was kept waiting.
  void hear_server(Span silence, const Message& message);
  void end_turn(uint64_t time_ns);
  void stop_as_client(uint64_t time_ns);
  void stop_as_server(uint64_t time_ns);
  Span until_given_up(Span span, uint64_t time_ns) const;
  void note(Wait::For what, Span span, bool in_vain);
  void hold_pause(Wait::For what, Span span);
  void confirm_pause();

  Side side_ = Side::unknown;
  bool has_datagrams_ = false;
  bool start_seen_ = false;
  bool is_watched_ = false;
  bool server_has_spoken_ = false;
  bool is_one_way_ = false;  // the client sends one message after another, and never got a reply
  std::optional<ThreadKey> owner_;  // the thread that last connected, or handled the client's bytes

  // The last bytes, and what the program has done since.
  Side speaker_ = Side::unknown;
  uint64_t last_ns_ = 0;
  std::optional<Span> looked_;
  std::optional<Span> insisted_;  // by the owner
  std::optional<uint64_t> arrival_ns_;
  std::optional<uint64_t> hung_up_ns_;

  // The client's latest turn.
  std::string request_;
  bool request_is_whole_ = false;
  bool is_retried_ = false;
  uint64_t asked_ns_ = 0;
  uint32_t unanswered_ = 0;  // datagrams
  uint32_t message_count_ = 0;
  std::array<size_t, 4> hashes_{};  // of its first messages

  std::optional<Handshake> handshake_;
  std::optional<Span> connecting_;
  std::optional<Span> stalled_;
  // The longest pause in this turn. What follows may yet show that it was no wait.
  std::optional<Span> pause_;
  Wait::For pause_is_for_ = Wait::For::rest;
  std::optional<Wait> longest_;
  uint64_t waited_in_vain_until_ns_ = 0;
};

}  // namespace pfx
