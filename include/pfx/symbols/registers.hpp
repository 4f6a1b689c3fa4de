#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "pfx/base/bytes.hpp"

namespace pfx {

// An instruction set, and where DWARF's numbering puts its registers.
struct Cpu {
  uint16_t machine;  // e_machine
  uint8_t word_size;
  uint8_t register_count;
  uint8_t stack_pointer;
  uint8_t frame_pointer;
  uint8_t return_address;

  constexpr uint64_t truncate(uint64_t value) const {
    return word_size == 4 ? static_cast<uint32_t>(value) : value;
  }
};

// Null for a machine that cannot be unwound.
const Cpu* cpu_of_machine(uint16_t machine);

struct Registers {
  const Cpu* cpu = nullptr;
  uint64_t pc = 0;                   // on arm, bit 0 is set in Thumb code
  std::array<uint64_t, 32> value{};  // by DWARF number

  uint64_t& sp() { return value[cpu->stack_pointer]; }
  uint64_t sp() const { return value[cpu->stack_pointer]; }
  uint64_t fp() const { return value[cpu->frame_pointer]; }
};

// From a 64-bit host's pt_regs. The CPU's mode decides, not the gate: a 64-bit program that uses
// int 0x80 still has a 64-bit stack.
std::optional<Registers> registers_from(Bytes pt_regs);

// The top of a thread's stack.
struct StackCopy {
  uint64_t address = 0;
  Bytes bytes;
  uint64_t first_hole = UINT64_MAX;  // pages that could not be read hold zeros

  std::optional<uint64_t> read(uint64_t from, size_t size) const {
    const uint64_t skip = from - address;
    if (skip > bytes.size() || bytes.size() - skip < size) return std::nullopt;
    return size == 4 ? load<uint32_t>(bytes.subspan(skip)) : load<uint64_t>(bytes.subspan(skip));
  }
};

// What came of moving from a frame's registers to its caller's.
enum class Step : uint8_t {
  caller,
  outermost,
  beyond_copy,
  unreadable,  // on another stack, or in a hole of the copy
  unknown
};

}  // namespace pfx
