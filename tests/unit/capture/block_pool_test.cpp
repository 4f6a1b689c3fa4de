#include "pfx/capture/block_pool.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace pfx {
namespace {

constexpr size_t one_block = BlockPool::block_bytes;

std::vector<BlockPool::Block> take_all(BlockPool& pool) {
  std::vector<BlockPool::Block> taken;
  while (BlockPool::Block next = pool.take()) taken.push_back(std::move(next));
  return taken;
}

// The block goes back to the pool, whose memory stays mapped.
std::byte* lowest_free_address(BlockPool& pool) {
  BlockPool::Block block = pool.take();
  std::byte* const address = block.get();
  block.reset();
  return address;
}

bool is_resident(std::byte* start) {
  unsigned char state = 0;
  return mincore(start, 1, &state) == 0 && (state & 1);
}

TEST(BlockPool, GivesEachBlockOnceAndTheLowestFreeOneFirst) {
  BlockPool pool(130 * one_block);
  std::vector<BlockPool::Block> taken = take_all(pool);
  ASSERT_EQ(taken.size(), 130);
  std::byte* const first = taken[0].get();
  EXPECT_EQ(taken[129].get(), first + 129 * one_block);
  taken[100].reset();
  taken[70].reset();
  EXPECT_EQ(pool.take().get(), first + 70 * one_block);
}

TEST(BlockPool, MemoryThatIsSetAsideLeavesFewerBlocksButNeverNone) {
  BlockPool pool(100 * one_block);
  pool.set_aside(40 * one_block);
  EXPECT_EQ(take_all(pool).size(), 60);
  pool.set_aside(500 * one_block);
  EXPECT_EQ(take_all(pool).size(), 4);
}

TEST(BlockPool, MemoryIsFaultedInAheadOfDemandAndReturnedAfterIt) {
  BlockPool pool(200 * one_block);
  std::byte* const first = lowest_free_address(pool);
  EXPECT_FALSE(is_resident(first + 90 * one_block));
  pool.follow_demand(25);
  EXPECT_TRUE(is_resident(first + 90 * one_block));
  EXPECT_FALSE(is_resident(first + 150 * one_block));
  for (int quiet = 0; quiet < 200; quiet++) pool.follow_demand(0);
  EXPECT_FALSE(is_resident(first + 90 * one_block));
  EXPECT_TRUE(is_resident(first + 2 * one_block));
}

TEST(BlockPool, InACrowdAReserveIsBuiltStepByStepAndKeptUntilTheCrowdIsGone) {
  BlockPool pool(200 * one_block);
  std::byte* const far = lowest_free_address(pool) + 150 * one_block;
  for (int idle = 0; idle < 200; idle++) pool.follow_demand(1, true);
  EXPECT_FALSE(is_resident(far));
  pool.follow_demand(100, true);
  EXPECT_FALSE(is_resident(far));
  for (int busy = 0; busy < 100; busy++) pool.follow_demand(2, true);
  EXPECT_TRUE(is_resident(far));
  for (int quiet = 0; quiet < 500; quiet++) pool.follow_demand(0, true);
  EXPECT_TRUE(is_resident(far));
  pool.follow_demand(0, false);
  EXPECT_FALSE(is_resident(far));
}

TEST(BlockPool, ABlockInUseKeepsItsBytes) {
  BlockPool pool(200 * one_block);
  std::vector<BlockPool::Block> taken = take_all(pool);
  const BlockPool::Block kept = std::move(taken[150]);
  taken.clear();
  *kept = std::byte{7};
  for (int quiet = 0; quiet < 200; quiet++) pool.follow_demand(0);
  EXPECT_EQ(*kept, std::byte{7});
}

}  // namespace
}  // namespace pfx
