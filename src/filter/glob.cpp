#include "pfx/filter/glob.hpp"

#include <cstddef>

namespace pfx {
namespace {

bool is_in_set(std::string_view set, unsigned char byte) {
  while (!set.empty()) {
    const size_t length = set.size() >= 3 && set[1] == '-' ? 3 : 1;
    const auto first = static_cast<unsigned char>(set.front());
    const auto last = static_cast<unsigned char>(set[length - 1]);
    if (first <= byte && byte <= last) return true;
    set.remove_prefix(length);
  }
  return false;
}

// The length of the pattern's first element if that matches the byte; otherwise 0.
size_t match_one(std::string_view pattern, char byte) {
  if (pattern.empty()) return 0;
  if (pattern[0] == '\\' && pattern.size() > 1) return pattern[1] == byte ? 2 : 0;
  if (pattern[0] == '[') {
    const bool is_inverted = pattern.starts_with("[!") || pattern.starts_with("[^");
    const size_t start = is_inverted ? 2 : 1;
    const size_t end = pattern.find(']', start + 1);
    if (end != std::string_view::npos) {
      return is_in_set(pattern.substr(start, end - start), byte) != is_inverted ? end + 1 : 0;
    }
  }
  return pattern[0] == '?' || pattern[0] == byte ? 1 : 0;
}

}  // namespace

// Only the latest star is ever tried again, so no pattern takes exponential time.
bool matches_glob(std::string_view pattern, std::string_view text) {
  std::string_view after_star;
  std::string_view left_by_star;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      after_star = pattern;
      left_by_star = text;
    } else if (const size_t length = match_one(pattern, text.front())) {
      pattern.remove_prefix(length);
      text.remove_prefix(1);
    } else if (after_star.empty()) {
      return false;
    } else {
      left_by_star.remove_prefix(1);
      pattern = after_star;
      text = left_by_star;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace pfx
