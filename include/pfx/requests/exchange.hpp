#pragma once

#include <list>
#include <optional>

#include "pfx/requests/protocol.hpp"

namespace pfx {

// Some of the bytes that one call moved.
struct Chunk {
  std::string_view bytes;
  uint64_t missing = 0;  // the bytes after those, which were not captured
  bool is_read = false;
  uint64_t entry_ns = 0;
  uint64_t exit_ns = 0;
  uint64_t arrival_ns = 0;    // of a read: all its bytes had come by then
  bool found_unread = false;  // as the call began, the peer's bytes were waiting
  bool is_retry = false;      // as Conversation has it
  Requester caller;
};

// Turns the bytes of one connection into requests: it finds the protocol, feeds it the messages of
// both ends, and times what it pairs. It knows no syscall.
//
// A protocol that pairs by order is right only if no request was missed. After an attach or a loss,
// some may have been, and then replies outlast the requests. So such a connection's pairs are held
// back, and thrown away if a reply comes that nobody asked for.
class Exchange {
 public:
  struct Setting {
    bool is_client = false;  // the traced end
    bool has_datagrams = false;
    std::optional<uint64_t> opened_ns;  // empty unless every byte since then is seen
    uint64_t connect_ns = 0;
  };
  struct Ending {
    uint64_t time_ns = 0;
    bool is_closed = false;  // else the trace has ended
    uint64_t waited_in_vain_until_ns = 0;
  };
  class Sink {
   public:
    virtual ~Sink() = default;
    virtual void on_request(const Request& request, bool is_client) = 0;
    // Requests that are left out, since their replies could not be told.
    virtual void on_unpaired(uint64_t requests) = 0;
    // A message began in bytes that were not captured.
    virtual void on_uncaptured() = 0;
  };

  Exchange(const Setting& setting, Sink& sink);

  void add(const Chunk& chunk);
  // The connection failed, or with an `error` of 0, the peer ended its data.
  void hang_up(int error, uint64_t time_ns);
  // Bytes may have been missed in both directions.
  void lose_track();
  // The same, and it frees all that it holds.
  void start_over();
  // Reports the requests that still wait.
  void conclude(const Ending& ending);
  // Lets go of the pairs that are held back, if they are likely to be right.
  void release_early();

  bool has_reported() const { return has_reported_; }
  size_t kept_bytes() const;

 private:
  enum class End : uint8_t { none, client, server };
  enum class Trust : uint8_t {
    proven,
    presumed,
    refuted,  // a reply came before its supposed request, and none has been left over since
  };
  struct Stream {
    bool is_in_step = false;  // its next byte is in a message whose start the protocol saw
    uint64_t to_skip = 0;     // of that message
    std::string start;        // of a message that is too short to read yet
    uint64_t start_ns = 0;
    std::list<Request> ending;  // with that message
  };
  struct EarlyChunk {
    Chunk chunk;
    std::string bytes;
  };

  // exchange.cpp: from bytes to messages.
  uint64_t time_of(const Chunk& chunk) const;
  void hear_client(Chunk chunk);
  void hear_server(Chunk chunk);
  bool probe(Chunk& chunk, ProtocolKind::Test test, std::string& joined);
  void adopt(const ProtocolKind& kind);
  void feed(End end, Chunk chunk);
  uint64_t read_message(End end, const Unread& unread);
  void note_reply_bytes(uint64_t time_ns);
  void change_protocol(End end, const Chunk& rest);
  void lose_step(End end, bool is_uncaptured, uint64_t time_ns);
  bool may_be_early() const;
  void defer(const Chunk& chunk);
  void hear_deferred(uint64_t before_ns);
  Stream& stream_of(End end) { return end == End::client ? client_ : server_; }

  // exchange_results.cpp: from pairs to reported requests.
  void settle(std::list<Request>& requests, uint64_t time_ns);
  void report(Request& request);
  void discard(std::list<Request>& requests);
  void release_held();
  void note_stray_reply();
  void doubt();
  void end_open_reply();
  void give_up(Request& request, const Ending& ending);
  void expire_datagrams(uint64_t now_ns);
  void bound_waiting();

  Setting setting_;
  Sink& sink_;
  const ProtocolKind* kind_ = nullptr;
  std::unique_ptr<Protocol> protocol_;
  bool is_confirmed_ = false;  // the server has spoken the protocol too
  bool has_no_requests_ = false;
  RequestQueue queue_;
  Stream client_;
  Stream server_;
  End speaker_ = End::none;
  std::optional<std::string> probe_;  // the start of a turn, until it is recognised
  uint64_t probe_ns_ = 0;

  // A reply can be read before the write of its request has returned, by another thread or through
  // io_uring. So the server's bytes wait here while nothing has been asked.
  std::list<EarlyChunk> deferred_;
  size_t deferred_bytes_ = 0;
  bool hears_overdue_ = false;
  uint64_t hurried_ns_ = 0;  // when the latest was read that found no room to wait
  uint64_t last_read_ns_ = 0;

  Trust trust_;
  std::list<Request> held_;
  uint64_t pairs_ = 0;
  bool pipelines_ = false;    // the client has had several requests waiting
  bool has_drained_ = false;  // the client has spoken with nothing waiting, after a pair was made
  bool reply_came_first_ = false;

  bool has_reported_ = false;
  std::optional<uint64_t> hung_up_ns_;
  int error_ = 0;
};

}  // namespace pfx
