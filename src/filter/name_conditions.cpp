#include "pfx/filter/name_conditions.hpp"

#include <fmt/core.h>

#include "pfx/filter/recorded_syscalls.hpp"

namespace pfx {

void SyscallCondition::lower(KernelFilter& kernel) const {
  kernel.wants_syscall = [set = set](Abi abi, uint32_t number, uint32_t subcall) {
    return set.contains(abi, number, subcall);
  };
}

void SyscallCondition::store_in(store::Properties& properties) const {
  properties["trace"] = syscalls_text(membership(set));
}

void SyscallCondition::fit_to(const store::Recorded& recorded) {
  const SyscallSet held = recorded_syscalls(recorded, "trace", "all");
  if (set.is_everything()) {
    set = held;
    return;
  }
  const auto count = [&, wants = membership(set), holds = membership(held)](bool in_wanted,
                                                                            bool in_held) {
    return count_syscalls(recorded, [&](Abi abi, const Syscall& syscall) {
      return wants(abi, syscall) == in_wanted && holds(abi, syscall) == in_held;
    });
  };
  const SyscallCount missing = count(true, false);
  const size_t shown = count(true, true).calls;
  // -e '!read' asks for the rest of the recording, not for every other syscall.
  const bool is_exclusion =
      missing.calls + shown > count(false, true).calls + count(false, false).calls;
  if (missing.calls == 0 || (is_exclusion && shown != 0)) return;
  throw Error(fmt::format(
      "-e trace= asks for {}, which the recording left out; narrow the set, or record again",
      missing.text()));
}

void SignalCondition::lower(KernelFilter& kernel) const {
  for (int number = 1; number <= last_signal; number++) {
    if (!set.contains(number)) kernel.signals &= ~(uint64_t{1} << (number - 1));
  }
}

void SignalCondition::store_in(store::Properties& properties) const {
  properties["signal"] = store::numbers_text(set);
}

void SignalCondition::fit_to(const store::Recorded& recorded) {
  const NumberSet held = recorded.numbers("signal");
  if (set.is_everything()) set = held;
  int missing = 0;
  bool shows_any = false;
  for (int number = last_signal; number > 0; --number) {
    if (!set.contains(number)) continue;
    shows_any |= held.contains(number);
    if (!held.contains(number)) missing = number;
  }
  // As with syscalls, a negation asks for the rest of the recording.
  if (missing == 0 || (set.inverted && shows_any)) return;
  throw Error(fmt::format(
      "-e signal= asks for {}, which the recording left out; narrow the set, or record again",
      signal_name(missing)));
}

}  // namespace pfx
