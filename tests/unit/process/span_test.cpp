#include "pfx/process/span.hpp"

#include <gtest/gtest.h>

namespace pfx {
namespace {

TEST(Span, NoFaultStaysInAPoolThatHasOnlyWaitsForACpuLeft) {
  pfx_share pool{.ns = 1000, .asleep_ns = 200, .runq_ns = 800, .count = 10};
  const pfx_span sampled{.weight_ns = 400, .sample = {.ns = 20, .asleep_ns = 20, .count = 1}};
  EXPECT_EQ(take_for_sample(pool, sampled).count, 10U);
  EXPECT_EQ(pool.ns, 800U);
  EXPECT_EQ(pool.count, 0U);
}

}  // namespace
}  // namespace pfx
