#include "pfx/store/properties.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pfx::store {

std::string_view Recorded::text(std::string_view key, std::string_view absent) const {
  constexpr size_t longest = 256 << 10;
  const auto found = properties_.find(key);
  if (found == properties_.end()) return absent;
  if (found->second.size() > longest) throw BadValue(fmt::format("{} is too long", key));
  return found->second;
}

uint64_t Recorded::number(std::string_view key) const {
  return parse_number(text(key, "0"), 0, UINT64_MAX);
}

NumberSet Recorded::numbers(std::string_view key) const {
  const std::string_view list = text(key, "!");
  NumberSet set{.inverted = list.starts_with('!')};
  for (const std::string_view term : split(list, "!,")) {
    set.listed.push_back(static_cast<int>(parse_number(term, 0, INT32_MAX)));
  }
  std::ranges::sort(set.listed);
  return set;
}

std::string numbers_text(const NumberSet& set) {
  std::string text = set.inverted ? "!" : "";
  for (const int number : set.listed) text += fmt::format("{},", number);
  if (text.ends_with(',')) text.pop_back();
  return text;
}

Error not_captured(std::string_view option, std::string_view what) {
  return Error{fmt::format("{} needs {}, which the recording lacks; record again with {}", option,
                           what, option)};
}

}  // namespace pfx::store
