// The conditions on which syscall or signal it is.
#pragma once

#include "pfx/base/number_set.hpp"
#include "pfx/filter/condition.hpp"
#include "pfx/filter/syscall_set.hpp"

namespace pfx {

// -e trace=
struct SyscallCondition final : Condition {
  void lower(KernelFilter& kernel) const override;
  void store_in(store::Properties& properties) const override;
  void fit_to(const store::Recorded& recorded) override;

  SyscallSet set = SyscallSet::everything();
};

// -e signal=
struct SignalCondition final : Condition {
  void lower(KernelFilter& kernel) const override;
  void store_in(store::Properties& properties) const override;
  void fit_to(const store::Recorded& recorded) override;

  NumberSet set = NumberSet::everything();
};

}  // namespace pfx
