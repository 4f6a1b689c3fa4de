// What the command line asks for, as plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pfx/cli/code_config.hpp"
#include "pfx/cli/format_config.hpp"
#include "pfx/cli/scope_config.hpp"
#include "pfx/cli/summary_config.hpp"
#include "pfx/decode/options.hpp"
#include "pfx/filter/filter_config.hpp"
#include "pfx/report/output.hpp"
#include "pfx/report/text_config.hpp"

namespace pfx {

struct TargetConfig {
  std::vector<std::string> command;
  std::optional<std::string> argv0;
  std::string user;                      // -u: a name, or UID:GID
  std::vector<std::string> environment;  // -E, in order: "NAME=VALUE" sets and "NAME" removes
  std::vector<uint32_t> pids;            // both sorted, without repeats
  std::vector<uint32_t> tids;
  bool follow = false;
  bool detach_on_exec = false;  // -b execve
  bool kill_on_exit = false;
};

// 0 is no limit. --max-output is in OutputConfig.
struct StopConfig {
  uint64_t syscall_limit = 0;
  uint64_t timeout_ns = 0;
};

struct TuningConfig {
  uint64_t buffer_bytes = 16 << 20;  // of all rings together; a power of two
  uint64_t spool_bytes = 256 << 20;
  unsigned rings = 0;  // 0 chooses by the number of CPUs
};

struct Config {
  // From --help, --version or --list-syscalls: print it on stdout and do nothing else.
  std::optional<std::string> answer;
  // For notify(), once start-up has succeeded.
  std::vector<std::string> warnings;
  // An area's finish function sets this if its options name a target, or need none.
  bool has_target = false;

  TargetConfig target;
  ScopeConfig scope;
  FilterConfig filter;
  StopConfig stop;
  OutputConfig output;
  TextConfig text;
  DecodeOptions decode;  // `color` is left to the text report
  bool string_limit_given = false;
  SummaryConfig summary;
  FormatConfig format;
  CodeConfig code;
  TuningConfig tuning;
};

// Throws Error. The areas finish in this order: output, filter, format, summary, code, scope,
// target.
Config parse_command_line(int argc, const char* const* argv);

}  // namespace pfx
