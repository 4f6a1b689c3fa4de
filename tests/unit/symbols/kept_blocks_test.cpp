#include "pfx/symbols/kept_blocks.hpp"

#include <gmock/gmock.h>

namespace pfx {
namespace {

using BlockWords = std::array<__u64, PFX_STACK_BLOCK / 8>;
constexpr uint64_t block_address = 0x7ffc00000400;

std::optional<Bytes> expand_same(KeptBlocks& kept, uint64_t address, const BlockWords& words) {
  const __u64 hash = pfx_block_hash(address, words.data());
  return kept.expand({.address = address, .kind = PFX_ITEM_SAME_BLOCK}, bytes_of(hash));
}

TEST(KeptBlocks, AHashStandsOnlyForTheVeryBlockThatArrived) {
  KeptBlocks kept;
  BlockWords words{1, 2, 3};
  EXPECT_FALSE(expand_same(kept, block_address, words));
  kept.expand({.address = block_address, .kind = PFX_ITEM_NEW_BLOCK}, bytes_of(words));
  EXPECT_TRUE(std::ranges::equal(expand_same(kept, block_address, words).value_or(Bytes{}),
                                 bytes_of(words)));

  const uint64_t in_same_slot = block_address + uint64_t{PFX_BLOCK_SLOTS} * PFX_STACK_BLOCK;
  EXPECT_FALSE(expand_same(kept, in_same_slot, words));
  for (__u64& word : words) {
    word ^= 0x10;
    EXPECT_FALSE(expand_same(kept, block_address, words));
    word ^= 0x10;
  }
}

}  // namespace
}  // namespace pfx
