#pragma once

#include <vector>

#include "pfx/symbols/address_space.hpp"
#include "pfx/symbols/registers.hpp"

namespace pfx {

struct RawFrame {
  uint64_t pc = 0;
  bool is_thumb = false;
  const Region* region = nullptr;  // null outside all known code
  Site* site = nullptr;            // null outside a file
};

// Fills `frames`, innermost first, and tells why the walk ended; Step::caller if it was too long.
Step unwind(Registers registers, const StackCopy& stack, const AddressSpace& space,
            std::vector<RawFrame>& frames, bool was_interrupted = false);

}  // namespace pfx
