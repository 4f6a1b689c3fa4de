// A protocol is one file that defines a ProtocolKind, and one row in protocols.cpp.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "pfx/requests/request_queue.hpp"

namespace pfx {

// What one end has sent, from the start of a message on. It is never empty, unless `is_all`.
struct Unread {
  static constexpr size_t most_bytes = 4096;

  // Whether to wait for more, so as to see this many.
  bool awaits(uint64_t size) const { return !is_all && bytes.size() < size; }

  std::string_view bytes;
  bool is_all = false;  // no more of it will be shown: it is too long, or was not captured
  uint64_t length = 0;  // of all that has been sent so far, shown or not
};

// Reads the messages of one connection. It sees only their starts, so memory does not depend on
// their size, and their bodies need not have been captured. Any bytes are safe to give it.
class Protocol {
 public:
  // In place of a message's length. After the first, it is shown again with more bytes.
  static constexpr uint64_t incomplete = 0;
  static constexpr uint64_t malformed = UINT64_MAX;

  virtual ~Protocol() = default;
  // Each reads one message, or any part of one that tells its own length, and returns that length.
  virtual uint64_t read_client(const Unread& unread, RequestQueue& queue) = 0;
  virtual uint64_t read_server(const Unread& unread, RequestQueue& queue) = 0;
  // Bytes of that end have been missed, and its next message is the start of a request or reply.
  virtual void restart_client() {}
  virtual void restart_server() {}
  // What it holds beyond its own size.
  virtual size_t kept_bytes() const { return 0; }
};

struct ProtocolKind {
  enum class Pairing : uint8_t { by_order, by_id, by_turns };
  using Test = bool (*ProtocolKind::*)(std::string_view);

  std::string_view name;
  std::unique_ptr<Protocol> (*make)() = nullptr;
  // Whether a client that begins to speak with these bytes uses it. They may be the first few of
  // its message, and the connection may be an old one.
  bool (*recognises)(std::string_view start) = nullptr;
  // The same for the first bytes of a connection, if the server sent them.
  bool (*recognises_greeting)(std::string_view start) = nullptr;
  Pairing pairing = Pairing::by_order;
  bool is_readable = true;
  bool has_datagrams = false;
};

std::span<const ProtocolKind> protocol_kinds();
const ProtocolKind& unknown_protocol();

template <typename Kind, auto... arguments>
std::unique_ptr<Protocol> make_protocol() {
  return std::make_unique<Kind>(arguments...);
}

// Bytes past the end read as zero.
inline uint8_t byte_at(std::string_view bytes, size_t offset) {
  return offset < bytes.size() ? static_cast<uint8_t>(bytes[offset]) : 0;
}

inline uint32_t big_endian(std::string_view bytes, size_t offset, size_t size) {
  uint32_t number = 0;
  for (size_t index = 0; index < size; ++index)
    number = number << 8 | byte_at(bytes, offset + index);
  return number;
}

inline std::string_view text_after(std::string_view bytes, uint64_t size) {
  return bytes.substr(std::min<uint64_t>(size, bytes.size()));
}

}  // namespace pfx
