#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pfx/symbols/registers.hpp"

struct Dwarf_CFI_s;

namespace pfx {

// One row of call frame information, copied out of libdw so that using it again costs a few loads.
class CfiRule {
 public:
  static std::optional<CfiRule> find(Dwarf_CFI_s* frames, const Cpu& cpu, uint64_t address);

  bool is_signal_frame() const { return signal_frame_; }
  Step apply(Registers& registers, const StackCopy& stack) const;
  // For aarch64, where a frame record gives the caller's frame pointer but not its stack pointer.
  void derive_stack_pointer(Registers& registers) const;

  struct Operation {
    uint8_t code;
    uint64_t first;
    uint64_t second;
  };
  using Expression = std::vector<Operation>;

 private:
  struct Saved {
    uint8_t number;
    int64_t offset;  // from the frame's address
  };
  struct Computed {
    uint8_t number;
    Expression value;
  };

  void add_register(uint8_t number, Expression location);

  Expression frame_address_;
  std::vector<Saved> saved_;
  std::vector<Computed> computed_;
  uint8_t return_address_ = 0;
  bool outermost_ = false;
  bool signal_frame_ = false;
};

}  // namespace pfx
