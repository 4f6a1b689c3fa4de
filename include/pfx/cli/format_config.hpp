#pragma once

#include <cstdint>
#include <string>

namespace pfx {

class OptionTable;
struct Config;

enum class Format : uint8_t { text, json, perfetto, folded };

// The output format, recording and replay.
struct FormatConfig {
  Format format = Format::text;
  bool format_given = false;
  std::string record;  // a path, "-" for stdout, or empty
  std::string replay;  // a path, "-" for stdin, or empty
  uint64_t keep_last_bytes = 0;
  // --record without -o or --format: calls are stored and not printed.
  bool record_only = false;
};

void declare_format_options(OptionTable& table, Config& config);
// Runs once every option has been read. Throws Error at a combination that cannot work.
void finish_format_options(Config& config);

}  // namespace pfx
