#include "pfx/target/script.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "pfx/base/words.hpp"

namespace pfx {
namespace {

std::string script_in(std::string_view command, std::string_view comm) {
  const std::vector<std::string_view> words = split(command, " ");
  const std::vector<std::string> arguments(words.begin(), words.end());
  return std::string(script_of(arguments, comm));
}

TEST(Script, TheKernelsNameTellsItWhateverTheInterpreter) {
  EXPECT_EQ(script_in("/usr/bin/awk -f ./count input", "count"), "./count");
  EXPECT_EQ(script_in("/opt/odd -x /srv/a-very-long-script-name", "a-very-long-scr"),
            "/srv/a-very-long-script-name");
  EXPECT_EQ(script_in("/usr/bin/awk -f ./a", "a"), "./a");
}

TEST(Script, ItIsAnInterpretersFirstOperand) {
  EXPECT_EQ(script_in("python3.12 -u -X dev app.py other.py", "python3.12"), "app.py");
  EXPECT_EQ(script_in("bash -euo pipefail +x job -c", "bash"), "job");
  EXPECT_EQ(script_in("perl -w -MFile -I lib tool", "perl"), "tool");
  EXPECT_EQ(script_in("node --max-old-space-size=99 -r setup server.js", "node"), "server.js");
  EXPECT_EQ(script_in("deno run --allow-net main.ts", "deno"), "main.ts");
}

TEST(Script, AFileThatIsOnlyMentionedIsNone) {
  for (const auto& [command, comm] : {std::pair{"tail -f job", "tail"},
                                      {"vim vim", "vim"},
                                      {"sh -ec job", "sh"},
                                      {"python3 -m pytest job", "python3"},
                                      {"perl -pe code job", "perl"},
                                      {"bash -s job", "bash"},
                                      {"bash", "bash"},
                                      {"", "kthread"}}) {
    EXPECT_EQ(script_in(command, comm), "") << command;
  }
}

}  // namespace
}  // namespace pfx
