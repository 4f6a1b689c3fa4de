#pragma once

#include <cstdint>

namespace pfx {

class OptionTable;
struct Config;

// Stacks, symbols and annotation.
struct CodeConfig {
  bool stacks = false;    // -k; also set by the outputs that are made of stacks
  bool source = false;    // -kk
  bool symbols = false;   // --symbols
  bool annotate = false;  // --annotate
  uint32_t stack_size = 64 << 10;
  uint32_t frame_limit = 0;  // 0 is no limit

  bool unwinds() const { return stacks || annotate; }
  bool any() const { return unwinds() || symbols; }
};

void declare_code_options(OptionTable& table, Config& config);
// Runs once every option has been read. Throws Error at a combination that cannot work.
void finish_code_options(Config& config);

}  // namespace pfx
