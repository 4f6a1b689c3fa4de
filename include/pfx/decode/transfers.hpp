#pragma once

#include <span>
#include <vector>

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

// Replaces the contents of `transfers`, which are valid for as long as `meaning` is.
void find_transfers(const CallMeaning& meaning, std::vector<Transfer>& transfers);

// The most messages that the kernel takes in one sendmmsg or recvmmsg.
inline constexpr uint32_t max_messages = 1024;

}  // namespace pfx
