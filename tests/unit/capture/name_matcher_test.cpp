#include "pfx/capture/name_matcher.hpp"

#include <fnmatch.h>
#include <gmock/gmock.h>

#include <random>

#include "pfx/base/error.hpp"

namespace pfx {
namespace {

bool matches(const std::vector<pfx_name_matcher>& matchers, std::string_view name) {
  for (const pfx_name_matcher& matcher : matchers) {
    __u64 state = matcher.starts;
    for (const char byte : name) state = pfx_name_step(&matcher, state, byte);
    if (state & matcher.ends) return true;
  }
  return false;
}

TEST(NameGlobs, AgreeWithFnmatch) {
  const std::vector<std::string> elements = {
      "a", "b", "*", "?", "[a-b]", "[!a]", "[]a]", "\\*", "\xe9", "[[:digit:]b]", "]"};
  const std::vector<std::string> bytes = {"a", "a", "b", "*", "1", "]", "\xe9"};
  std::mt19937 random(1);
  const auto pick = [&](const std::vector<std::string>& pieces, size_t most) {
    std::string text;
    for (size_t left = random() % most + 1; left; --left) text += pieces[random() % pieces.size()];
    return text;
  };
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> globs(round % 20 + 1);
    for (std::string& glob : globs) glob = pick(elements, 7);
    const std::vector<pfx_name_matcher> matchers = compile_name_globs(globs);
    for (int attempt = 0; attempt < 200; ++attempt) {
      const std::string name = pick(bytes, 8);
      const auto fits = [&](auto& glob) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; };
      ASSERT_EQ(matches(matchers, name), std::ranges::any_of(globs, fits))
          << name << " against " << testing::PrintToString(globs);
    }
  }
}

TEST(NameGlobs, ALongNameIsCutAsTheKernelCutsIt) {
  EXPECT_TRUE(matches(compile_name_globs({"systemd-journald"}), "systemd-journal"));
  EXPECT_FALSE(matches(compile_name_globs({"systemd-journald"}), "systemd-journa"));
  EXPECT_THROW(compile_name_globs({"*systemd-journald"}), Error);
}

TEST(NameGlobs, SixteenOfTheLongestFit) {
  EXPECT_EQ(compile_name_globs({16, "123456789012345"}).size(), PFX_MAX_NAME_MATCHERS);
}

}  // namespace
}  // namespace pfx
