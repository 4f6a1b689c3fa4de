#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pfx {

// Descriptors, signals or errnos: those listed, or all but those.
struct NumberSet {
  std::vector<int> listed;  // sorted
  bool inverted = false;

  static NumberSet everything() { return {.inverted = true}; }

  bool contains(int number) const {
    return std::binary_search(listed.begin(), listed.end(), number) != inverted;
  }
  bool includes(const NumberSet& other) const {
    const auto is_mine = [&](int number) { return contains(number); };
    const auto is_its = [&](int number) { return other.contains(number); };
    return other.inverted ? inverted && std::ranges::none_of(listed, is_its)
                          : std::ranges::all_of(other.listed, is_mine);
  }
  bool is_everything() const { return inverted && listed.empty(); }
  bool is_nothing() const { return !inverted && listed.empty(); }
};

}  // namespace pfx
