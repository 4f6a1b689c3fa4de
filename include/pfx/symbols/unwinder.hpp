#pragma once

#include <vector>

#include "pfx/symbols/address_space.hpp"
#include "pfx/symbols/registers.hpp"

namespace pfx {

constexpr size_t max_stack_depth = 16384;

struct RawFrame {
  uint64_t pc = 0;
  bool is_thumb = false;
  const Region* region = nullptr;  // null outside all known code
  Site* site = nullptr;            // null outside a file
  uint64_t sp = 0;                 // as it was in this frame
  std::optional<uint32_t> id;      // if a runtime has named it
  bool was_interrupted = false;    // so `pc` is no return address
  bool is_sampled = false;         // by the clock, as are all the frames of its stack

  uint64_t instruction() const { return was_interrupted ? pc : pc - 1; }
};

class Runtime;
struct StackSample;

// Fills `frames`, innermost first, and tells why the walk ended; Step::caller if it was too long.
Step unwind(const StackSample& sample, std::span<Runtime* const> runtimes,
            std::vector<RawFrame>& frames);

}  // namespace pfx
