// Whether V8's code has a frame at one instruction. It has no tables, and many of its builtins make
// no frame at all, so to follow the frame pointer would skip their caller. What the code goes on to
// do tells: it calls only from a frame, and returns or makes a frame only without one.
#pragma once

#include <functional>
#include <optional>

#include "pfx/symbols/address_space.hpp"
#include "pfx/symbols/registers.hpp"

namespace pfx {

// Fills the bytes with the code at an address, and returns whether it could.
using CodeReader = std::function<bool(uint64_t address, std::span<std::byte> bytes)>;

// The caller's registers, if the code has no frame. On aarch64 they lack the stack pointer.
std::optional<Registers> caller_of_frameless(const Registers& registers, const StackCopy& stack,
                                             const AddressSpace& space, const CodeReader& read,
                                             bool is_builtin);

}  // namespace pfx
