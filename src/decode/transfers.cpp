#include "pfx/decode/transfers.hpp"

#include <algorithm>

#include "pfx/events/operation.hpp"

namespace pfx {
namespace {

// An operation that skips its completion may have left no result. One that sends is then taken to
// have sent everything.
uint64_t count_returned_by(const Call& call) {
  if (call.state == CallState::returned || (has_outcome(call) && call.result > 0))
    return std::max<int64_t>(call.result, 0);
  const bool sent_all = has_outcome(call) && call.has(Trait::sends_one_buffer);
  return sent_all ? static_cast<uint32_t>(call.args[2]) : 0;
}

// The msg_len of a struct mmsghdr, which follows a msghdr of seven words. The lengths of the
// buffers would not do: a stream may take only a part of the last message.
std::optional<uint32_t> bytes_of_message(const Call& call, uint64_t messages, size_t index) {
  const uint64_t word = call.gate == PFX_GATE_NATIVE ? 8 : 4;
  const Bytes length = call.captured.memory(Phase::exit, messages + (index * 8 + 7) * word, 4);
  return length.size() >= 4 ? std::optional(load<uint32_t>(length)) : std::nullopt;
}

}  // namespace

void find_transfers(const CallMeaning& meaning, std::vector<Transfer>& transfers) {
  transfers.clear();
  if (only_peeks(meaning)) return;
  const uint64_t result = count_returned_by(*meaning.call);
  // The result of such a call counts messages, so only its memory tells how many bytes moved.
  const std::optional<uint64_t> messages = meaning.number(Role::messages);
  const bool has_messages = messages.has_value();
  const size_t count = has_messages ? std::clamp<uint64_t>(result, 1, max_messages) : 1;
  for (const CallMeaning::GivenDescriptor& given : meaning.descriptors) {
    if (given.role != Role::source && given.role != Role::destination) continue;
    const auto direction =
        given.role == Role::source ? DataDirection::read : DataDirection::written;
    for (size_t message = 0; message < count; ++message)
      transfers.push_back(
          {given, direction, has_messages ? 0 : result, {}, {}, &meaning.address(message)});
  }
  if (result == 0 || transfers.empty()) return;
  for (const DataBuffer& buffer : meaning.buffers) {
    const size_t message = std::max(buffer.message_index, 0);
    if (message >= transfers.size()) continue;
    Transfer& transfer = transfers[message];
    if (has_messages) transfer.bytes += buffer.length;
    if (transfer.data.empty()) transfer.data = buffer.bytes;
    transfer.buffers = {transfer.buffers.empty() ? &buffer : transfer.buffers.data(), &buffer + 1};
  }
  for (size_t message = 0; messages && message < transfers.size(); ++message) {
    if (const auto bytes = bytes_of_message(*meaning.call, *messages, message))
      transfers[message].bytes = *bytes;
  }
}

}  // namespace pfx
