#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pfx/base/number_set.hpp"
#include "pfx/decode/meaning.hpp"
#include "pfx/filter/condition.hpp"

namespace pfx {

// -P and -e trace-fds=. As in strace, a call that matches either of the two passes both.
struct ArgumentCondition final : Condition {
  bool passes_all() const override { return paths.empty() && !descriptors; }
  Verdict test(const Call& call) override;

  CaptureNeeds needs() const override;
  void lower(KernelFilter& kernel) const override;
  void store_in(store::Properties& properties) const override;
  void fit_to(const store::Recorded& recorded) override;

  std::vector<std::string> paths;
  size_t resolved_paths = 0;  // how many of them, at the end, are what the given ones resolve to
  std::optional<NumberSet> descriptors;  // even `all` leaves out the calls that use none
  MeaningReader reader;
};

}  // namespace pfx
