#include "pfx/records/captured.hpp"

#include <gtest/gtest.h>

namespace pfx {
namespace {

void add(ItemBuffer& items, uint64_t address, std::string_view text, bool continues = false) {
  items.append({.address = address, .kind = PFX_ITEM_MEMORY, .continues = continues},
               std::as_bytes(std::span(text)));
}

TEST(Captured, FindsMemoryByAddressAndPhase) {
  ItemBuffer items;
  add(items, 0x1000, "hello");
  EXPECT_EQ(as_text(items.view().memory(Phase::entry, 0x1002)), "llo");
  EXPECT_TRUE(items.view().memory(Phase::entry, 0x1005).empty());
  EXPECT_TRUE(items.view().memory(Phase::exit, 0x1000).empty());
}

TEST(Captured, PrefersTheEarliestCopyThatIsLongEnough) {
  ItemBuffer items;
  add(items, 0x1000, "old");
  add(items, 0x1000, "newer");
  EXPECT_EQ(as_text(items.view().memory(Phase::entry, 0x1000, 3)), "old");
  EXPECT_EQ(as_text(items.view().memory(Phase::entry, 0x1000, 4)), "newer");
}

TEST(Captured, JoinsAnItemThatWasSplit) {
  ItemBuffer items;
  add(items, 0x1000, "abc");
  add(items, 0x1003, "defghijk", true);
  EXPECT_EQ(as_text(items.view().memory(Phase::entry, 0x1000)), "abcdefghijk");
}

TEST(Captured, IgnoresAnItemThatIsCutShort) {
  ItemBuffer items;
  add(items, 0x1000, "0123456789");
  const Captured cut(items.view().items().first(sizeof(pfx_item) + 4));
  EXPECT_TRUE(cut.memory(Phase::entry, 0x1000).empty());
}

}  // namespace
}  // namespace pfx
