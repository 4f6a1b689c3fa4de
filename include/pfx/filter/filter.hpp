#pragma once

#include <algorithm>
#include <tuple>
#include <vector>
#include "pfx/filter/argument_condition.hpp"
#include "pfx/filter/name_conditions.hpp"
#include "pfx/filter/result_conditions.hpp"
#include "pfx/filter/where_condition.hpp"

namespace pfx {

// A call is shown if it passes every condition.
class Filter {
 public:
  template <typename Kind>
  Kind& get() {
    return std::get<Kind>(conditions_);
  }
  template <typename Kind>
  const Kind& get() const {
    return std::get<Kind>(conditions_);
  }
  std::vector<Condition*> conditions() {
    return std::apply([](auto&... each) { return std::vector<Condition*>{&each...}; }, conditions_);
  }
  std::vector<const Condition*> conditions() const {
    return std::apply([](auto&... each) { return std::vector<const Condition*>{&each...}; },
                      conditions_);
  }
  bool passes_all() const { return std::ranges::all_of(conditions(), &Condition::passes_all); }
  KernelFilter lowered() const {
    KernelFilter kernel;
    for (const Condition* condition : conditions()) condition->lower(kernel);
    return kernel;
  }

 private:
  // In the order of testing, the cheapest first.
  std::tuple<SyscallCondition, OutcomeCondition, DurationCondition, SignalCondition,
             ArgumentCondition, WhereCondition>
      conditions_;
};

}  // namespace pfx
