// Every spelling that a released version accepts must still mean the same option.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "pfx/cli/command_line.hpp"
#include "pfx/cli/parser.hpp"

namespace pfx {
namespace {

using testing::ElementsAre;

// Today's options, with handlers that only note their name and value.
class Spy {
 public:
  Spy() {
    Config unused;
    const OptionTable real = make_option_table(unused);
    for (Option option : real.options()) {
      option.handler = [this, long_name = option.long_name,
                        letter = option.short_name](std::string_view value) {
        names_ = {"--" + long_name, {'-', letter}};
        value_ = value;
      };
      table_.add(std::move(option));
    }
  }

  // Runs the words, which end with a command, and gives the value that `name` got.
  std::string value_for(const std::string& name, std::vector<const char*> words) {
    words.push_back("command");
    names_.clear();
    EXPECT_THAT(run_options(table_, words), ElementsAre("command")) << words.front();
    EXPECT_THAT(names_, testing::Contains(name)) << words.front();
    return value_;
  }

 private:
  OptionTable table_;
  std::vector<std::string> names_;
  std::string value_;
};

void check_spelling(Spy& spy, const std::string& name, const std::string& takes,
                    const std::string& spelling) {
  const bool is_long = spelling.starts_with("--");
  const std::string attached = spelling + (is_long ? "=x" : "x");
  if (takes == "value") {
    EXPECT_EQ(spy.value_for(name, {spelling.c_str(), "x"}), "x");
  } else {
    spy.value_for(name, {spelling.c_str()});
  }
  if (takes == "value" || (takes == "optional" && is_long)) {
    EXPECT_EQ(spy.value_for(name, {attached.c_str()}), "x");
  }
}

// Each line of a list is: NAME value|nothing|optional SPELLING...
TEST(ReleasedOptions, EverySpellingKeepsItsMeaning) {
  Spy spy;
  size_t spellings = 0;
  for (const auto& release : std::filesystem::directory_iterator("tests/recordings")) {
    std::ifstream list(release.path() / "options.list");
    for (std::string line; std::getline(list, line);) {
      std::istringstream words(line);
      std::string name;
      std::string takes;
      words >> name >> takes;
      for (std::string spelling; words >> spelling; ++spellings)
        check_spelling(spy, name, takes, spelling);
    }
  }
  EXPECT_GT(spellings, 500);
}

TEST(ReleasedOptions, EverySpellingOfAQualifierIsAccepted) {
  for (const std::string_view name :
       split("trace,t,trace-fds,trace-fd,fds,fd,signal,signals,s,status,abbrev,a,verbose,v,raw,x,"
             "read,reads,r,write,writes,w,quiet,silent,silence,q,decode-fds,decode-fd,decode-pids,"
             "decode-pid")) {
    const std::string word = std::string(name) + "=none";
    const std::array words{"pfx-trace", "-e", word.c_str(), "true"};
    EXPECT_NO_THROW(parse_command_line(words.size(), words.data())) << word;
  }
}

TEST(ReleasedOptions, ANewOptionLeavesAnOldOneItsPrefixes) {
  std::string ran;
  OptionTable table;
  table.flag("--report", "", [&] { ran += "new "; });
  table.since_release(2);
  table.flag("--replay", "", [&] { ran += "old "; });
  run_options(table, std::vector{"--rep", "--repo", "--replay"});
  EXPECT_EQ(ran, "old new old ");
}

}  // namespace
}  // namespace pfx
