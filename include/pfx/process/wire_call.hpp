#pragma once

#include <bit>

#include "pfx/events/events.hpp"

namespace pfx {

// What a pfx_call says by itself. The pairers add what its other records tell.
inline Call call_of(const pfx_call& wire, const Thread& thread, Abi abi) {
  const pfx_header& header = wire.header;
  return {.thread = &thread,
          .abi = abi,
          .gate = static_cast<pfx_gate>(header.gate),
          .state = header.flags & PFX_CALL_NO_RETURN ? CallState::no_return : CallState::returned,
          .entry_seen = !(header.flags & PFX_CALL_ENTRY_UNSEEN),
          .resumed = false,
          .number = wire.number,
          .subcall = wire.subcall,
          .sequence = header.sequence,
          .loss_mark = wire.loss_mark,
          .args = std::bit_cast<std::array<uint64_t, 6>>(wire.args),
          .result = wire.result,
          .entry_ns = wire.entry_ns,
          .exit_ns = header.time_ns,
          .captured = {},
          .operation = 0,
          .has_more = false,
          .cut_short = (header.flags & PFX_CALL_CUT_SHORT) != 0,
          .found_program = (header.flags & PFX_CALL_FOUND_PROGRAM) != 0};
}

}  // namespace pfx
