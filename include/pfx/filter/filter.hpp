#pragma once

#include <array>

#include "pfx/filter/argument_condition.hpp"
#include "pfx/filter/name_conditions.hpp"
#include "pfx/filter/result_conditions.hpp"

namespace pfx {

// A call is shown if it passes every one of these.
struct Filter {
  std::array<Condition*, 5> conditions() {
    return {&syscalls, &outcome, &duration, &signals, &arguments};
  }
  std::array<const Condition*, 5> conditions() const {
    return {&syscalls, &outcome, &duration, &signals, &arguments};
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
};

}  // namespace pfx
