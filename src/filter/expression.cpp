#include "pfx/filter/expression.hpp"

#include <algorithm>

#include "described/trait.hpp"
#include "pfx/filter/glob.hpp"
#include "pfx/plan/meaning_copies.hpp"

namespace pfx {

std::vector<std::string_view> field_names() {
  std::set<std::string_view> names = names_after({});
  names.insert(own_field_names.begin(), own_field_names.end());
  return {names.begin(), names.end()};
}

bool NumberTest::holds(WideNumber number) const {
  if (mask) number = static_cast<uint64_t>(number) & *mask;
  return std::ranges::any_of(
      ranges, [&](const Range& range) { return range.low <= number && number <= range.high; });
}

const Comparison::Site& Comparison::site(Abi abi, const Syscall* syscall) const {
  const std::vector<Site>& of_abi = sites[static_cast<size_t>(abi)];
  return syscall && syscall->index < of_abi.size() ? of_abi[syscall->index] : of_abi.back();
}

// What was cut may go on in any way, so it equals nothing, and only a final * can match it.
bool Comparison::passes_text(std::string_view text, bool is_truncated) const {
  return std::ranges::any_of(texts, [&](const std::string& wanted) {
    if (relation == Relation::contains) return text.find(wanted) != std::string_view::npos;
    if (relation == Relation::equal) return !is_truncated && text == wanted;
    return (!is_truncated || wanted.ends_with('*')) && matches_glob(wanted, text);
  });
}

bool Comparison::may_pass(std::string_view start) const {
  return std::ranges::any_of(texts, [&](std::string_view wanted) {
    if (relation == Relation::contains) return true;
    if (relation == Relation::equal)
      return wanted.size() > start.size() && wanted.starts_with(start);
    const std::string_view fixed = wanted.substr(0, wanted.find_first_of("*?[\\"));
    return fixed.starts_with(start) || (fixed != wanted && start.starts_with(fixed));
  });
}

Expression::Expression(std::string_view text) : text_(text) {
  WrittenExpression written = parse_expression(text);
  formula_ = std::move(written.formula);
  for (const WrittenComparison& comparison : written.comparisons) {
    comparisons_.push_back(bind_comparison(comparison));
  }
}

bool Expression::uses(Field field) const {
  return std::ranges::find(comparisons_, field, &Comparison::field) != comparisons_.end();
}

bool Expression::searches_text() const {
  return std::ranges::any_of(comparisons_, [](const Comparison& comparison) {
    return comparison.field >= Field::data && !comparison.texts.empty();
  });
}

bool Expression::names_operations() const {
  return std::ranges::any_of(comparisons_, [](const Comparison& comparison) {
    return comparison.field == Field::name && !comparison.is_inverted &&
           std::ranges::any_of(comparison.texts, [](const std::string& name) {
             return name == "%uring" || name.starts_with("uring:");
           });
  });
}

bool Expression::names_faults() const {
  return std::ranges::any_of(comparisons_, [](const Comparison& comparison) {
    return comparison.field == Field::name && !comparison.is_inverted &&
           std::ranges::count(comparison.texts, "major_fault") != 0;
  });
}

CaptureOptions Expression::copies(Abi abi, const Syscall* syscall, uint32_t string_limit) const {
  CaptureOptions options{.memory = false};
  if (uses_descriptors()) {
    options = {.memory = syscall && syscall->has(Role::peer_address, Role::own_address),
               .string_limit = string_limit,
               .data_limit = 0,
               .descriptors = true,
               .all_descriptors = true};
  }
  for (const Comparison& comparison : comparisons_) {
    const Comparison::Site& site = comparison.site(abi, syscall);
    if (!site.may_exist) continue;
    if (comparison.field == Field::path) options.merge(copies_for_paths(abi, syscall));
    if (comparison.field == Field::data) options.merge({.string_limit = string_limit});
    if (comparison.field == Field::argument && !(site.place && site.always_exists)) {
      options.merge({.string_limit = string_limit, .style = {.abbreviate = false}});
    }
  }
  return options;
}

uint64_t Expression::next_duration_ns(uint64_t elapsed_ns) const {
  WideNumber next = UINT64_MAX;
  for (const Comparison& comparison : comparisons_) {
    if (comparison.field != Field::duration) continue;
    for (const NumberTest::Range& range : comparison.site(host_abi(), nullptr).numbers.ranges) {
      for (const WideNumber edge : {range.low, range.high + 1}) {
        if (edge > elapsed_ns) next = std::min(next, edge);
      }
    }
  }
  return static_cast<uint64_t>(next);
}

}  // namespace pfx
