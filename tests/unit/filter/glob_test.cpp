#include "pfx/filter/glob.hpp"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>

namespace pfx {
namespace {

TEST(Glob, AgreesWithFnmatch) {
  constexpr std::array pieces{"a", "b", "/", "*", "?", "[ab]", "[!a]", "[a-c]", "[]a]", "\\*"};
  std::mt19937 dice(1);
  for (int turn = 0; turn < 50000; ++turn) {
    std::string pattern;
    std::string text;
    for (auto left = dice() % 6; left > 0; --left) pattern += pieces[dice() % pieces.size()];
    for (auto left = dice() % 6; left > 0; --left) text += "abc/*]"[dice() % 6];
    ASSERT_EQ(matches_glob(pattern, text), fnmatch(pattern.c_str(), text.c_str(), 0) == 0)
        << pattern << " on " << text;
  }
}

TEST(Glob, ManyStarsEndOnALongText) {
  EXPECT_FALSE(matches_glob("*a*a*a*a*a*a*a*a*a*a*a*b", std::string(100000, 'a')));
}

}  // namespace
}  // namespace pfx
