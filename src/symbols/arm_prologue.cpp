#include "pfx/symbols/arm_prologue.hpp"

#include <bit>

namespace pfx {
namespace {

struct Growth {
  unsigned pushed = 0;  // a bit for each register
  unsigned bytes = 0;
};

Growth of_arm(uint32_t word) {
  if ((word & 0xffff0000) == 0xe92d0000) return {.pushed = word & 0xffff};
  if ((word & 0xffff0fff) == 0xe52d0004) return {.pushed = 1U << (word >> 12 & 0xf)};
  if ((word & 0xfffff000) != 0xe24dd000) return {};
  return {.bytes = std::rotr(word & 0xff, static_cast<int>(word >> 8 & 0xf) * 2)};
}

Growth of_thumb(unsigned first, unsigned second) {
  if ((first & 0xfe00) == 0xb400) return {.pushed = (first & 0xff) | (first & 0x100) << 6};
  if (first == 0xe92d) return {.pushed = second};
  if ((first & 0xff80) == 0xb080) return {.bytes = (first & 0x7f) * 4};
  return {};
}

// In the order of .ARM.exidx's instructions: room for locals, r0 to r3, then the other registers.
std::vector<uint8_t> undo(const Growth& growth) {
  std::vector<uint8_t> instructions;
  constexpr unsigned largest_step = 256, largest_frame = 64 << 10;
  for (unsigned left = std::min(growth.bytes, largest_frame); left >= 4;) {
    const unsigned step = std::min(left, largest_step);
    instructions.push_back(static_cast<uint8_t>(step / 4 - 1));
    left -= step;
  }
  if (const auto low = static_cast<uint8_t>(growth.pushed & 0xf)) {
    instructions.insert(instructions.end(), {0xb1, low});
  }
  if (const unsigned high = growth.pushed >> 4) {
    instructions.push_back(static_cast<uint8_t>(0x80 | high >> 8));
    instructions.push_back(static_cast<uint8_t>(high));
  }
  return instructions;
}

}  // namespace

ExidxRule rule_from_prologue(Bytes code, bool is_thumb) {
  ExidxRule rule;
  while (code.size() >= (is_thumb ? 2 : 4)) {
    const auto word = load<uint32_t>(code);
    const auto steps = undo(is_thumb ? of_thumb(word & 0xffff, word >> 16) : of_arm(word));
    rule.instructions.insert(rule.instructions.begin(), steps.begin(), steps.end());
    const bool is_short = is_thumb && (word & 0xffff) < 0xe800;
    code = code.subspan(std::min<size_t>(is_short ? 2 : 4, code.size()));
  }
  return rule;
}

}  // namespace pfx
