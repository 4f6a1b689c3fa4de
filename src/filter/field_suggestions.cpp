// What a user may have meant by a field that does not exist.
#include <fmt/core.h>

#include <utility>

#include "pfx/filter/expression.hpp"

namespace pfx {
namespace {

// "statbuf.st_size" for "st_size", and our name for a field that other tools name differently.
std::string other_spelling(const std::string& name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> synonyms{
      {{"syscall", "name"},
       {"call", "name"},
       {"result", "ret"},
       {"retval", "ret"},
       {"error", "errno"},
       {"latency", "duration"},
       {"duration_ns", "duration"},
       {"file", "path"},
       {"ip", "host"},
       {"process", "comm"}}};
  for (const auto& [other, ours] : synonyms) {
    if (other == name) return std::string(ours);
  }
  for (const Syscall& syscall : syscalls_of(host_abi())) {
    for (const ArgumentForm& form : argument_forms(syscall)) {
      const std::array<std::string, 2> names{std::string(form.name), name};
      if (facts_of_field(&syscall, names).is_listed) return names[0] + '.' + names[1];
    }
  }
  return "";
}

std::string remedy(std::span<const std::string> names) {
  std::string known;
  for (size_t level = 0; level < names.size(); known += names[level++] + '.') {
    const std::set<std::string_view> there = names_after(names.first(level));
    if (there.contains(names[level])) continue;
    if (there.empty()) return fmt::format("{} has no members", in_quotes(names[level - 1]));
    if (const std::string whole = level == 0 ? other_spelling(names[0]) : ""; !whole.empty()) {
      return fmt::format("did you mean '{}'?", whole);
    }
    std::vector<std::string_view> choices;
    if (level == 0) choices.assign(own_field_names.begin(), own_field_names.end());
    choices.insert(choices.end(), there.begin(), there.end());
    const std::string_view nearest = nearest_word(names[level], choices);
    if (!nearest.empty()) return fmt::format("did you mean '{}{}'?", known, nearest);
    return fmt::format("use {}, or an argument as --format json names it",
                       join(own_field_names, ", "));
  }
  const std::set<std::string_view> members = names_after(names);
  if (members.empty()) return "see --format json for the names";
  return fmt::format("name one of its members, such as '{}{}'", known, *members.begin());
}

}  // namespace

BadValue unknown_field(const Word& field, std::span<const std::string> names) {
  if (starts_as_number(field.text))
    return mistake_at(field.column, "the field comes first, as in count > 4096");
  return mistake_at(field.column, fmt::format("no call has the field {}; {}", in_quotes(field.text),
                                              remedy(names)));
}

}  // namespace pfx
