// Exchange: from the bytes of calls to the messages of a protocol.
#include "pfx/requests/exchange.hpp"

#include <algorithm>

namespace pfx {
namespace {

constexpr size_t most_probed_bytes = 256;
constexpr size_t most_deferred_chunks = 64;
constexpr size_t most_deferred_bytes = 64 << 10;

const ProtocolKind* kind_that(ProtocolKind::Test test, std::string_view start, bool has_datagrams) {
  for (const ProtocolKind& kind : protocol_kinds()) {
    if (kind.has_datagrams == has_datagrams && kind.*test && (kind.*test)(start)) return &kind;
  }
  return nullptr;
}

}  // namespace

Exchange::Exchange(const Setting& setting, Sink& sink)
    : setting_(setting), sink_(sink), trust_(setting.opened_ns ? Trust::proven : Trust::presumed) {}

size_t Exchange::kept_bytes() const {
  return sizeof *this + queue_.kept_bytes_ + deferred_bytes_ + client_.start.size() +
         server_.start.size() + (protocol_ ? protocol_->kept_bytes() : 0);
}

void Exchange::add(const Chunk& chunk) {
  if (has_no_requests_) return;
  if (setting_.has_datagrams) {
    // Whoever speaks first is taken for the client, but the trace may have begun before a reply.
    if (kind_ == &unknown_protocol() && !has_reported_ &&
        kind_that(&ProtocolKind::recognises, chunk.bytes, true)) {
      setting_.is_client = !chunk.is_read;
    }
    expire_datagrams(chunk.exit_ns);
  }
  if (chunk.is_read == setting_.is_client) {
    last_read_ns_ = chunk.exit_ns;
    return deferred_.empty() ? hear_server(chunk) : defer(chunk);
  }
  if (chunk.entry_ns < hurried_ns_) {  // its reply may have been passed over
    sink_.on_unpaired(1);
    return lose_track();
  }
  hear_deferred(chunk.entry_ns);
  reply_came_first_ |= setting_.is_client && chunk.found_unread && trust_ == Trust::presumed &&
                       last_read_ns_ < chunk.entry_ns && !queue_.oldest() && server_.to_skip == 0 &&
                       server_.start.empty();
  hear_client(chunk);
  hear_deferred(0);
}

// A server's request begins once it has read it, as in its own log.
uint64_t Exchange::time_of(const Chunk& chunk) const {
  if (!setting_.is_client) return chunk.exit_ns;
  return chunk.is_read ? chunk.arrival_ns : chunk.entry_ns;
}

void Exchange::hear_client(Chunk chunk) {
  const bool is_new_turn = std::exchange(speaker_, End::client) != End::client;
  if (is_new_turn && kind_ && kind_->pairing != ProtocolKind::Pairing::by_turns) end_open_reply();
  std::string joined;
  if (!client_.is_in_step || kind_ == &unknown_protocol()) {
    if (is_new_turn || setting_.has_datagrams) {
      probe_.emplace();
      probe_ns_ = time_of(chunk);
    }
    if (probe(chunk, &ProtocolKind::recognises, joined)) {
      client_.start_ns = probe_ns_;
    } else if (kind_ != &unknown_protocol()) {
      if (is_confirmed_ && kind_->pairing != ProtocolKind::Pairing::by_turns)
        return sink_.on_unpaired(is_new_turn);
      if (!is_confirmed_) adopt(unknown_protocol());
    }
    client_.is_in_step = true;
  }
  if (!server_.is_in_step && (is_new_turn || !queue_.oldest())) {
    server_.is_in_step = true;
    protocol_->restart_server();
  }
  feed(End::client, chunk);
}

// Tries to tell the protocol from a turn's start. If it does, the chunk becomes all of that turn so
// far, with `joined` as its memory.
bool Exchange::probe(Chunk& chunk, ProtocolKind::Test test, std::string& joined) {
  if (!probe_) return false;
  joined = *std::exchange(probe_, std::nullopt);
  const std::string_view start = joined.empty() ? chunk.bytes : joined.append(chunk.bytes);
  const ProtocolKind* const kind = kind_that(test, start, setting_.has_datagrams);
  if (!kind) {
    if (start.size() < most_probed_bytes && chunk.missing == 0) probe_ = start;
    return false;
  }
  kind == kind_ ? protocol_->restart_client() : adopt(*kind);
  chunk.bytes = start;
  return true;
}

void Exchange::adopt(const ProtocolKind& kind) {
  // What was taken for an unknown request was the start of this protocol's first.
  if (kind_ == &unknown_protocol()) {
    end_open_reply();
    while (Request* const request = queue_.oldest()) queue_.drop(*request);
  }
  discard(server_.ending);
  discard(client_.ending);
  discard(queue_.waiting_);
  kind_ = &kind;
  protocol_ = kind.make();
  queue_.protocol_ = kind.name;
  queue_.is_readable_ = kind.is_readable;
  is_confirmed_ = false;
  client_ = {.is_in_step = true};
  server_ = {.is_in_step = true};
}

void Exchange::hear_server(Chunk chunk) {
  if (!server_.is_in_step && may_be_early()) return defer(chunk);
  std::string joined;
  if (!kind_ && setting_.opened_ns) {
    if (speaker_ == End::none) probe_.emplace();
    speaker_ = End::server;
    if (!probe(chunk, &ProtocolKind::recognises_greeting, joined)) return;
    server_.start_ns = *setting_.opened_ns;
  }
  if (server_.is_in_step) return feed(End::server, chunk);
  speaker_ = End::server;
  reply_came_first_ = false;
  Request* const request = queue_.oldest();
  if (request && request->reply == Request::Reply::until_next_request) {
    request->end_ns = time_of(chunk);
  } else {
    discard(queue_.waiting_);
    note_stray_reply();
  }
}

// Whether the server's next bytes may answer a request that is still being written.
bool Exchange::may_be_early() const {
  if (!setting_.is_client || hears_overdue_) return false;
  return queue_.waiting_.empty() ||
         queue_.waiting_.back().reply == Request::Reply::until_next_request;
}

void Exchange::defer(const Chunk& chunk) {
  EarlyChunk& early = deferred_.emplace_back(EarlyChunk{chunk});
  const bool needs_all = !kind_ || kind_->pairing != ProtocolKind::Pairing::by_turns;
  early.bytes = chunk.bytes.substr(0, needs_all ? SIZE_MAX : most_probed_bytes);
  early.chunk.missing += chunk.bytes.size() - early.bytes.size();
  deferred_bytes_ += sizeof early + early.bytes.size();
  while (!deferred_.empty() &&
         (deferred_.size() > most_deferred_chunks || deferred_bytes_ > most_deferred_bytes)) {
    hurried_ns_ = deferred_.front().chunk.exit_ns;
    hear_deferred(hurried_ns_);
  }
}

// Hears those that were read by this time, whether or not a request waits, and then those for which
// one does.
void Exchange::hear_deferred(uint64_t before_ns) {
  while (!deferred_.empty()) {
    const bool is_overdue = deferred_.front().chunk.exit_ns <= before_ns;
    if (!is_overdue && may_be_early()) return;
    // What is left of the first goes back before the others.
    std::list<EarlyChunk> later = std::exchange(deferred_, {});
    EarlyChunk early = std::move(later.front());
    later.pop_front();
    deferred_bytes_ -= sizeof early + early.bytes.size();
    early.chunk.bytes = early.bytes;
    hears_overdue_ = is_overdue;
    if (!has_no_requests_) hear_server(early.chunk);
    hears_overdue_ = false;
    deferred_.splice(deferred_.end(), later);
  }
}

void Exchange::feed(End end, Chunk chunk) {
  Stream& stream = stream_of(end);
  const uint64_t time_ns = time_of(chunk);
  std::string joined = std::exchange(stream.start, {});
  if (!joined.empty()) chunk.bytes = joined.append(chunk.bytes);
  queue_.caller_ = chunk.caller;
  queue_.is_retry_ = chunk.is_retry;
  while (true) {
    if (stream.to_skip != 0) {
      const uint64_t seen = std::min<uint64_t>(stream.to_skip, chunk.bytes.size());
      const uint64_t unseen = std::min(stream.to_skip - seen, chunk.missing);
      chunk.bytes.remove_prefix(seen);
      chunk.missing -= unseen;
      stream.to_skip -= seen + unseen;
      if (end == End::server) note_reply_bytes(time_ns);
      if (stream.to_skip != 0) return;
      settle(stream.ending, time_ns);
      if (queue_.sequel_ != RequestQueue::Sequel::same_protocol) return change_protocol(end, chunk);
    }
    const uint64_t length = chunk.bytes.size() + chunk.missing;
    if (length == 0) return;
    if (end == End::server && stream.start_ns == 0 && may_be_early()) return defer(chunk);

    queue_.message_ns_ = stream.start_ns != 0 ? std::exchange(stream.start_ns, 0) : time_ns;
    const std::string_view shown = chunk.bytes.substr(0, Unread::most_bytes);
    const bool is_long = shown.size() == Unread::most_bytes;
    const Unread unread{shown, is_long || chunk.missing != 0 || setting_.has_datagrams, length};
    const uint64_t taken = read_message(end, unread);
    if (taken == Protocol::incomplete && !unread.is_all) {
      stream.start = chunk.bytes;
      stream.start_ns = queue_.message_ns_;
      if (end == End::server) note_reply_bytes(time_ns);
      return;
    }
    if (taken == Protocol::incomplete || taken == Protocol::malformed) {
      if (setting_.has_datagrams) return;
      return lose_step(end, taken == Protocol::incomplete && !is_long, time_ns);
    }
    stream.to_skip = setting_.has_datagrams ? length : taken;
  }
}

uint64_t Exchange::read_message(End end, const Unread& unread) {
  const bool was_idle = queue_.waiting_.empty();
  const uint64_t taken = end == End::client ? protocol_->read_client(unread, queue_)
                                            : protocol_->read_server(unread, queue_);
  has_drained_ |= was_idle && !queue_.waiting_.empty() && !held_.empty();
  pipelines_ |= queue_.waiting_.size() > 1;
  std::list<Request>& ending = stream_of(end).ending;
  ending.splice(ending.end(), queue_.ended_);
  if (end == End::client) bound_waiting();
  if (end == End::client || taken == Protocol::incomplete) return taken;

  is_confirmed_ |= taken != Protocol::malformed;
  const bool saw_reply = std::exchange(queue_.saw_reply_, false);
  if (std::exchange(reply_came_first_, false) && saw_reply) {
    note_stray_reply();
    trust_ = Trust::refuted;
  }
  if (std::exchange(queue_.saw_stray_reply_, false)) note_stray_reply();
  return taken;
}

void Exchange::note_reply_bytes(uint64_t time_ns) {
  speaker_ = End::server;
  Request* const request = server_.ending.empty() ? queue_.oldest() : &server_.ending.front();
  // Bytes that no protocol reads, such as a TLS alert, do not draw out a turn.
  if (request && kind_->pairing == ProtocolKind::Pairing::by_order) request->end_ns = time_ns;
}

// `rest` is what follows the last message of the old one.
void Exchange::change_protocol(End end, const Chunk& rest) {
  const auto sequel = std::exchange(queue_.sequel_, RequestQueue::Sequel::same_protocol);
  has_no_requests_ = sequel == RequestQueue::Sequel::no_requests;
  discard(server_.ending);
  discard(client_.ending);
  adopt(unknown_protocol());
  speaker_ = End::server;
  if (end == End::client && !has_no_requests_ && rest.bytes.size() + rest.missing != 0)
    hear_client(rest);
}

void Exchange::lose_step(End end, bool is_uncaptured, uint64_t time_ns) {
  Stream& stream = stream_of(end);
  discard(stream.ending);
  stream = {};
  queue_.sequel_ = RequestQueue::Sequel::same_protocol;
  if (end == End::client) {
    if (is_uncaptured) sink_.on_uncaptured();
    return doubt();
  }
  speaker_ = End::server;
  Request* const request = queue_.oldest();
  if (!is_uncaptured && !is_confirmed_ && setting_.opened_ns && request) {
    // The client's bytes only looked like that protocol.
    const uint64_t begin_ns = request->begin_ns;
    while (Request* const each = queue_.oldest()) queue_.drop(*each);
    adopt(unknown_protocol());
    queue_.message_ns_ = begin_ns;
    read_message(End::client, {.is_all = true, .length = 1});
    queue_.message_ns_ = time_ns;
    read_message(End::server, {.is_all = true, .length = 1});
    return;
  }
  // The reply is taken to last until the client speaks. If more of it follows, that will make no
  // sense, and the pair will still be among the held ones.
  if (is_uncaptured && queue_.waiting_.size() == 1 && trust_ != Trust::refuted &&
      kind_->pairing == ProtocolKind::Pairing::by_order) {
    request->reply = Request::Reply::until_next_request;
    request->end_ns = time_ns;
    trust_ = Trust::presumed;
    return;
  }
  if (is_uncaptured) sink_.on_uncaptured();
  discard(queue_.waiting_);
  // Bytes that make no sense are the rest of a reply whose request was missed.
  if (!is_uncaptured) discard(held_);
  doubt();
}

void Exchange::lose_track() {
  hear_deferred(UINT64_MAX);
  doubt();
  for (Stream* const stream : {&client_, &server_}) {
    discard(stream->ending);
    *stream = {};
  }
  discard(queue_.waiting_);
  queue_.sequel_ = RequestQueue::Sequel::same_protocol;
  setting_.opened_ns.reset();
  setting_.connect_ns = 0;
  speaker_ = End::none;
  probe_.reset();
  reply_came_first_ = false;
}

void Exchange::start_over() {
  lose_track();
  if (kind_) protocol_ = kind_->make();
}

}  // namespace pfx
