#include "pfx/store/properties.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "pfx/base/files.hpp"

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

namespace {

// "path" for "path.0", since such a list is kept or dropped whole.
std::string_view family_of(std::string_view key) { return key.substr(0, key.find('.')); }

bool is_among(std::string_view key, std::string_view keys) {
  return std::ranges::count(split(keys), family_of(key)) != 0;
}

}  // namespace

Properties common_properties(std::span<const Properties> recordings) {
  if (recordings.size() == 1) return recordings.front();
  // These hold numbers too, but as sets or names.
  constexpr std::string_view lists = "errno,signal,trace_fds,path,where";
  constexpr std::string_view styles = "raw,verbose,unabbreviated";
  Properties common;
  for (const Properties& recording : recordings) common.insert(recording.begin(), recording.end());
  std::erase_if(common,
                [](const auto& entry) { return is_among(entry.first, "node,syscall_limit"); });
  bool mixed = false;
  std::set<std::string, std::less<>> dropped;
  for (auto& [key, value] : common) {
    for (const Properties& recording : recordings) {
      const auto found = recording.find(key);
      if (key == "host" || key == mixed_key || (found != recording.end() && found->second == value))
        continue;
      const auto least = to_number<uint64_t>(value);
      const auto own = found == recording.end() ? 0 : to_number<uint64_t>(found->second);
      if (least && own && !is_among(key, lists)) {
        value = std::to_string(std::min(*least, *own));
        mixed |= key == "slower_than_ns";
      } else {
        dropped.emplace(family_of(key));
        mixed |= !is_among(key, styles);
      }
    }
  }
  std::erase_if(common,
                [&](const auto& entry) { return dropped.contains(family_of(entry.first)); });
  if (mixed) common.emplace(mixed_key, "1");
  return common;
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
