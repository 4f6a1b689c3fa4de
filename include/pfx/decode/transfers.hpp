#pragma once

#include <span>
#include <vector>

#include "pfx/decode/decoder.hpp"
#include "pfx/decode/meaning.hpp"

namespace pfx {

// Data that one call, or one of its messages, moved through a descriptor or tried to.
struct Transfer {
  Descriptor descriptor;
  DataDirection direction = DataDirection::read;
  uint64_t bytes = 0;
  Bytes data;                              // its start, as far as that was captured
  std::span<const DataBuffer> buffers;     // none if the kernel moved it from another descriptor
  const SocketAddress* address = nullptr;  // where it went or came from; empty unless the call says
};

inline bool moves_data(const Syscall& syscall) {
  return syscall.has(Role::source, Role::destination);
}

// A send ignores such flags, which a reused message header may well hold.
inline bool only_peeks(const CallMeaning& meaning) {
  return meaning.asks_for(Effect::peek) && meaning.descriptor(Role::source);
}

// It keeps its buffers from call to call, so a steady flow of calls allocates nothing.
class TransferFinder {
 public:
  // Valid for as long as `meaning` is, and until the next find().
  std::span<const Transfer> find(const CallMeaning& meaning);

 private:
  std::vector<Transfer> transfers_;
  std::vector<DataBuffer> buffers_;
};

// The most messages that the kernel takes in one sendmmsg or recvmmsg.
inline constexpr uint32_t max_messages = 1024;

}  // namespace pfx
