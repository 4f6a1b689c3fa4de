#pragma once

#include <cstdint>

namespace pfx {

// Stacks, symbols and annotation.
struct CodeConfig {
  bool stacks = false;    // -k; also set by the outputs that are made of stacks
  bool source = false;    // -kk
  bool symbols = false;   // --symbols
  bool annotate = false;  // --annotate
  bool samples = false;   // spans, which have stacks whether or not the calls do
  bool crashes = false;   // likewise the signals that dump core
  uint32_t stack_size = 64 << 10;
  uint32_t frame_limit = 0;  // 0 is no limit

  bool unwinds() const { return stacks || annotate; }
  bool has_frames() const { return stacks || samples || crashes; }
  bool any() const { return unwinds() || symbols || has_frames(); }
};

}  // namespace pfx
