#pragma once

#include <cstdint>
#include <optional>

#include "pfx/base/bytes.hpp"

namespace pfx {

// Just enough of an x86-64 instruction to step over it, and to see what it does to the stack.
struct X86Instruction {
  static constexpr size_t max_bytes = 15;

  uint8_t length = 0;
  uint8_t opcode = 0;  // 0x0f for those of several bytes, but 0x70 for any conditional branch
  // Registers have the instruction set's numbers. `reg` may instead extend the opcode.
  uint8_t reg = 0;
  std::optional<uint8_t> operand;       // empty if it is memory, or there is none
  std::optional<int32_t> stack_offset;  // if the operand is memory at a fixed distance from rsp
  int64_t immediate = 0;
};

X86Instruction decode_x86(Bytes code);

}  // namespace pfx
