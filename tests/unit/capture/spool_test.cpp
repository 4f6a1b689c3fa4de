#include "pfx/capture/spool.hpp"

#include <gmock/gmock.h>

#include <future>

namespace pfx {
namespace {

using namespace std::chrono_literals;

void push(Spool& spool, size_t bytes) {
  Batch batch{std::vector<std::byte>(bytes)};
  spool.push(batch);
  EXPECT_TRUE(batch.records.empty());
}

size_t pop(Spool& spool) {
  Batch batch;
  return spool.pop(batch) ? batch.records.size() : 0;
}

TEST(Spool, GivesWhatWasPushedInOrderAndThenEnds) {
  Spool spool(100);
  push(spool, 1);
  push(spool, 2);
  spool.close();
  EXPECT_THAT((std::array{pop(spool), pop(spool), pop(spool)}), testing::ElementsAre(1, 2, 0));
}

TEST(Spool, APushPastTheLimitWaitsForAPop) {
  Spool spool(100);
  push(spool, 60);
  const std::future<void> second = std::async(std::launch::async, [&] { push(spool, 61); });
  EXPECT_EQ(second.wait_for(50ms), std::future_status::timeout);
  EXPECT_EQ(pop(spool), 60);
  EXPECT_EQ(pop(spool), 61);
}

TEST(Spool, OneBatchMayBeLargerThanTheLimit) {
  Spool spool(100);
  push(spool, 500);
  EXPECT_EQ(pop(spool), 500);
}

TEST(Spool, AbandoningItFreesAPushThatWaits) {
  Spool spool(100);
  push(spool, 100);
  std::future<void> second = std::async(std::launch::async, [&] { push(spool, 1); });
  spool.abandon();
  second.get();
  spool.close();
  EXPECT_THAT((std::array{pop(spool), pop(spool)}), testing::ElementsAre(100, 0));
}

}  // namespace
}  // namespace pfx
