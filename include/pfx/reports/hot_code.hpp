#pragma once

#include <span>
#include <string>
#include <vector>

#include "pfx/reports/stalls.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {

struct HotCode {
  std::string text;  // printable, like "deflate < pack (app.py:9) < main (app.py:30)"
  uint64_t ns = 0;
};

// The few places that hold most of some time, the largest first. Each is as deep in the stacks as
// still holds a good part of it, so time that is spread thin counts for the caller that it shares.
// Unless `shows_innermost`, a place begins at the program's own code.
std::vector<HotCode> hot_code(std::span<const SceneTime> scenes, const FrameTable& frames,
                              bool shows_innermost);

}  // namespace pfx
