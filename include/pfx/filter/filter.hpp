#pragma once

#include <array>

#include "pfx/filter/argument_condition.hpp"
#include "pfx/filter/name_conditions.hpp"
#include "pfx/filter/result_conditions.hpp"
#include "pfx/filter/where_condition.hpp"

namespace pfx {

// A call is shown if it passes every one of these.
struct Filter {
  std::array<Condition*, 6> conditions() {
    return {&syscalls, &outcome, &duration, &signals, &arguments, &where};
  }
  std::array<const Condition*, 6> conditions() const {
    return {&syscalls, &outcome, &duration, &signals, &arguments, &where};
  }

  KernelFilter lowered() const {
    KernelFilter kernel;
    for (const Condition* condition : conditions()) condition->lower(kernel);
    return kernel;
  }

  SyscallCondition syscalls;
  OutcomeCondition outcome;
  DurationCondition duration;
  SignalCondition signals;
  ArgumentCondition arguments;
  WhereCondition where;
};

}  // namespace pfx
