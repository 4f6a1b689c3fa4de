// What the command line asks for, as plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pfx/capture/config.hpp"
#include "pfx/filter/filter.hpp"
#include "pfx/formats/config.hpp"
#include "pfx/formats/text/config.hpp"
#include "pfx/io/output.hpp"
#include "pfx/store/config.hpp"
#include "pfx/summary/config.hpp"
#include "pfx/target/config.hpp"

namespace pfx {

// 0 is no limit. --max-output is in OutputConfig.
struct StopConfig {
  uint64_t syscall_limit = 0;
  static constexpr uint64_t at_once = 1;  // a timeout that no user can give

  uint64_t timeout_ns = 0;
};

// --dump-on, which has at most one expression, and --dump-after.
struct DumpConfig {
  WhereCondition on;
  uint64_t after_ns = 0;
};

// Each folder owns its part. What all reports share comes from ReportConfig.
struct Config : ReportConfig {
  // Whether each call gets a line, or a slice, in the output.
  bool prints_calls() const {
    return !summary.hides_calls() && !store.record_only && !lists_blocked();
  }
  // The other formats show blocked calls in their own way.
  bool lists_blocked() const {
    return blocked && (format == Format::text || format == Format::json);
  }

  // From --help, --version or --list-syscalls: print it on stdout and do nothing else.
  std::optional<std::string> answer;
  // For notify(), once start-up has succeeded.
  std::vector<std::string> warnings;
  // Whether the options name a target, or need none.
  bool has_target = false;
  bool format_given = false;  // by an option, and not by default

  bool lists_capabilities = false;
  TargetConfig target;
  SelectionConfig selection;
  Filter filter;
  StopConfig stop;
  OutputConfig output;
  TextConfig text;
  SummaryConfig summary;
  store::Config store;
  DumpConfig dump;
  TuningConfig tuning;
};

}  // namespace pfx
