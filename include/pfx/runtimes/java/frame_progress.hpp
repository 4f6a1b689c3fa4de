// How much of its frame a compiled method has at one instruction. HotSpot records this only for
// calls, but its compilers build and remove every frame with the same few instructions.
#pragma once

#include <cstdint>

#include "pfx/process/process_memory.hpp"

namespace pfx {

// A frame ends with a pair of the caller's frame pointer and the return address.
enum class FrameProgress : uint8_t {
  absent,    // all is as the call left it
  pair,      // only the pair is on the stack
  unlinked,  // it has its full size, but the registers of the pair have yet to be saved
  whole,
};

// It says `whole` of any instruction that it does not know.
FrameProgress frame_progress_at(ProcessMemory& memory, uint16_t machine, uint64_t pc,
                                uint64_t frame_bytes);

}  // namespace pfx
