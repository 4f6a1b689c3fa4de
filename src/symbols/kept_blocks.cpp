#include "pfx/symbols/kept_blocks.hpp"

#include <cstring>

namespace pfx {

std::optional<Bytes> KeptBlocks::expand(const pfx_item& item, Bytes bytes) {
  std::unique_ptr<Block>& block = slots_[pfx_block_slot(item.address)];
  if (item.kind == PFX_ITEM_SAME_BLOCK) {
    if (!block || block->hash != load<uint64_t>(bytes)) return std::nullopt;
    return std::as_bytes(std::span(block->words));
  }
  if (item.kind == PFX_ITEM_NEW_BLOCK && bytes.size() == PFX_STACK_BLOCK) {
    if (!block) block = std::make_unique<Block>();
    std::memcpy(block->words.data(), bytes.data(), bytes.size());
    block->hash = pfx_block_hash(item.address, block->words.data());
  }
  return bytes;
}

}  // namespace pfx
