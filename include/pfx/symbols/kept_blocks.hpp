#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "pfx/base/bytes.hpp"
#include "pfx/records/stack_blocks.h"

namespace pfx {

inline bool is_stack_item(const pfx_item& item) {
  return item.kind == PFX_ITEM_STACK || item.kind == PFX_ITEM_NEW_BLOCK ||
         item.kind == PFX_ITEM_SAME_BLOCK;
}

// The blocks of one thread's stack that BPF will not send again while they stay the same.
class KeptBlocks {
 public:
  // The bytes that a stack item stands for; nothing if they never arrived.
  std::optional<Bytes> expand(const pfx_item& item, Bytes bytes);

 private:
  struct Block {
    std::array<__u64, PFX_STACK_BLOCK / 8> words;
    uint64_t hash;
  };

  std::array<std::unique_ptr<Block>, PFX_BLOCK_SLOTS> slots_;
};

}  // namespace pfx
