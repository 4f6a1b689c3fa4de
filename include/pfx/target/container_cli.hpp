#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pfx {

// Runs the command-line tools of container runtimes, without a shell and with a time limit.
class RuntimeCli {
 public:
  explicit RuntimeCli(int limit_ms = 15'000) : limit_ms_(limit_ms) {}

  // The output of a tool that is on PATH and succeeded.
  std::optional<std::string> ask(std::vector<std::string> command);
  // For an error: what went wrong with the tools that are there, such as "docker: No such...".
  std::string complaints() const;

 private:
  int limit_ms_;
  std::vector<std::string> complaints_;
  std::vector<std::string> hung_;  // not worth a second wait
};

// The regular expression, as crictl's filters take, that matches this name alone.
std::string whole_match(std::string_view name);

}  // namespace pfx
