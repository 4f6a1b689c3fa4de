#include "pfx/filter/where_condition.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/filter/expression.hpp"
#include "pfx/filter/expression_lowering.hpp"
#include "pfx/filter/expression_matcher.hpp"

namespace pfx {
namespace {

std::string property_of(size_t index) { return fmt::format("where.{}", index); }

}  // namespace

void WhereCondition::add(std::string_view text) {
  if (expressions.size() == most_expressions) {
    throw BadValue(fmt::format("the limit is {} expressions", most_expressions));
  }
  expressions.push_back(std::make_shared<Expression>(text));
}

void WhereCondition::start(const TraceContext& context) {
  matcher = std::make_shared<ExpressionMatcher>(string_limit, context);
}

Verdict WhereCondition::test(const Call& call) {
  if (call.state == CallState::unavailable && may_reject_at_exit()) return Verdict::no;
  Verdict verdict = Verdict::yes;
  for (size_t index = 0; index < expressions.size() && verdict != Verdict::no; ++index) {
    const Verdict of_one = matcher->match(*expressions[index], call);
    if (of_one != Verdict::undecided || index < expressions.size() - applied)
      verdict = std::min(verdict, of_one);
  }
  return verdict;
}

uint64_t WhereCondition::next_duration_ns(uint64_t elapsed_ns) const {
  uint64_t next_ns = UINT64_MAX;
  for (const auto& expression : expressions)
    next_ns = std::min(next_ns, expression->next_duration_ns(elapsed_ns));
  return next_ns;
}

bool WhereCondition::may_reject_at_exit() const {
  return std::ranges::any_of(expressions, [](const auto& expression) {
    return expression->uses(Field::result) || expression->uses(Field::error) ||
           expression->uses(Field::duration);
  });
}

void WhereCondition::search_beyond(uint32_t shown_bytes) {
  const bool searches = std::ranges::any_of(expressions, &Expression::searches_text);
  string_limit = std::max(shown_bytes, searches ? searched_bytes : 0);
}

CaptureNeeds WhereCondition::needs() const {
  // What a recording lacks is for fit_to() to explain.
  if (passes_all() || is_for_replay) return {};
  const auto copies = [*this](Abi abi, const Syscall* syscall) {
    CaptureOptions options{.memory = false};
    for (const auto& expression : expressions) {
      options.merge(expression->copies(abi, syscall, string_limit));
    }
    return options;
  };
  const auto is_timed = [](const auto& expression) { return expression->uses(Field::duration); };
  return {.option = "--where",
          .copies = copies,
          .exact_times = std::ranges::any_of(expressions, is_timed)};
}

void WhereCondition::lower(KernelFilter& kernel) const {
  if (passes_all()) return;
  kernel.tests = lower_expressions(expressions);
  kernel.tests_results = may_reject_at_exit();
  kernel.is_exact = false;
}

void WhereCondition::store_in(store::Properties& properties) const {
  for (size_t index = 0; index < expressions.size(); ++index) {
    properties[property_of(index)] = expressions[index]->text();
  }
}

// A recording's own expressions still apply: an older one holds some of the calls that they reject.
void WhereCondition::fit_to(const store::Recorded& recorded) {
  for (const auto& expression : expressions) {
    if (!expression->uses_descriptors() || recorded.number("descriptors") != 0) continue;
    throw Error(
        "path, port and host in --where need the paths of descriptors, which the recording lacks; "
        "record again with -y, or compare an argument such as pathname or addr.sin_port");
  }
  for (size_t index = 0; index < most_expressions && recorded.has(property_of(index)); ++index) {
    const std::string_view text = recorded.text(property_of(index), "");
    const auto given = std::ranges::find(expressions, text, &Expression::text);
    if (given < expressions.end() - static_cast<ptrdiff_t>(applied)) expressions.erase(given);
    expressions.push_back(std::make_shared<Expression>(text));
    applied += recorded.number(store::filtered_key) != 0;
  }
  string_limit = std::min<uint64_t>(recorded.number("string_limit"), max_string_limit);
}

}  // namespace pfx
